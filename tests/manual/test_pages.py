"""The manual names everything there is, stays short, and its generated pages are current."""

import re
import tomllib

import msgspec
import pytest

from letscode import create_agent
from letscode.config.file import OPTION_TYPES
from letscode.testing import ScriptedModel, call
from letscode_memory.state import Config as MemoryConfig
from scripts import api_reference
from tests.support import ROOT

DOCS = ROOT / "docs"
PAGES = {str(path.relative_to(DOCS)): path.read_text() for path in DOCS.rglob("*.md")}
WRITTEN = {name: text for name, text in PAGES.items() if not text.startswith(api_reference.MARK)}
EVERY_DOCUMENT = [*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *ROOT.glob("plugins/*/*.md")]
MOST_WORDS = 21_000


def unnamed(names, text):
    assert names
    return [name for name in names if not re.search(rf"{re.escape(name)}(?![\w-])", text)]


def test_the_manual_stays_short():
    assert sum(len(text.split()) for text in WRITTEN.values()) <= MOST_WORDS


def test_every_page_starts_with_an_example():
    assert not [name for name, text in PAGES.items() if "```" not in text.partition("\n## ")[0]]


def test_every_page_is_in_the_navigation():
    listed = re.findall(r'"(\S+\.md)"', (ROOT / "zensical.toml").read_text())
    assert sorted(listed) == sorted(PAGES)


def test_every_flag_and_command_that_the_manual_shows_exists():
    reference = PAGES["reference/commands.md"]
    lines = re.findall(r"\bletscode (?!mcp add)[^`#|\n]+", "\n".join(WRITTEN.values()))
    flags = set(re.findall(r" (--[a-z-]+)", " ".join(lines)))
    of_the_examples = {"--bird-name", "--via", "--folder"}
    assert not unnamed(flags - of_the_examples, reference)
    commands = set(re.findall(r"`(/[a-z-]+)[` ]", "\n".join(WRITTEN.values())))
    assert not unnamed(commands - {"/bugs", "/command", "/commands"}, reference)


async def test_every_config_key_is_documented_with_its_default(letscode_project, monkeypatch):
    page = PAGES["reference/configuration.md"]
    assert not unnamed([f"`{key}`" for key in OPTION_TYPES], page)
    tables = {"memory": MemoryConfig}
    agent = create_agent(plugins=[ScriptedModel(call("bash", command="touch a"))])
    read = type(agent.settings).table

    def noting(settings, name, shape):
        tables[name] = shape
        return read(settings, name, shape)

    monkeypatch.setattr(type(agent.settings), "table", noting)
    async with agent:
        await agent.prompt("go")
    assert {"permissions", "sandbox", "memory", "checks", "task"} <= tables.keys()
    shown = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", page)[1])
    for table, shape in tables.items():
        if table in shown:
            assert msgspec.convert(shown[table], shape) == shape(), table
        text = page if table in shown else PAGES["reference/servers.md"]
        assert f"[{table}]" in text and not unnamed(shape.__annotations__, text), table


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in EVERY_DOCUMENT:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def test_every_make_target_is_documented():
    targets = re.search(r"(?m)^\.PHONY: (.+)", (ROOT / "Makefile").read_text())[1].split()
    assert not unnamed([f"make {target}" for target in targets], PAGES["extending/development.md"])


def test_nothing_says_to_install_our_packages_by_bare_name():
    files = [*EVERY_DOCUMENT, *ROOT.glob("src/**/*.py"), *ROOT.glob("plugins/*/src/**/*.py")]
    by_name = re.compile(r"(?<!plugins )install ['\"]?letscode")
    assert not [file for file in files if by_name.search(file.read_text())]


@pytest.mark.parametrize("name", api_reference.PAGES)
def test_the_reference_is_current(name):
    assert PAGES[f"reference/{name}"] == api_reference.PAGES[name](), "Run `make api`."


def test_every_public_name_has_a_docstring():
    assert list(api_reference.undocumented()) == []


def test_every_hook_says_how_it_combines_and_when_it_fires():
    listing = PAGES["reference/hooks.md"]
    combinations = re.findall(r"(?m)^\| \[`\w+`\]\S+ \| (.*?) \|", listing)
    assert set(combinations) == {"All", "Chain", "First", "First block"}
    assert len(combinations) == listing.count("```\n\nFires ")
