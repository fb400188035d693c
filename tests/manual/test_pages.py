"""The manual names everything there is, and its pages made from docstrings are current."""

import re

from letscode import create_agent
from letscode.config.file import OPTION_TYPES
from letscode.core import hookspecs
from letscode.testing import ScriptedModel, call
from letscode_memory.state import Config as MemoryConfig
from scripts import api_reference
from tests.support import ROOT, letscode

PAGES = {path.name: path.read_text() for path in (ROOT / "docs").glob("*.md")}
MANUAL = "\n".join(PAGES.values())


def unnamed(names, text):
    assert names
    return [name for name in names if not re.search(rf"{re.escape(name)}(?![\w-])", text)]


def test_every_command_is_documented(letscode_project):
    commands = re.findall(r"(?m)^\W*(/[\w-]+)", letscode("/help").stdout)
    assert {"/verbose", "/remember"} <= set(commands)
    assert not unnamed(commands, PAGES["commands.md"])


def test_every_flag_and_subcommand_is_documented(letscode_project):
    page = letscode("--help", env={"COLUMNS": "200"}).stdout
    assert not unnamed(re.findall(r"--[a-z-]+", page), PAGES["configuration.md"])
    rows = re.findall(r"(?m)^│ ([a-z]+) .*?(?:Subcommands: (.+)\.)? *│$", page)
    subcommands = [f"{name} {verb}".strip() for name, verbs in rows for verb in verbs.split(", ")]
    assert {"doctor", "config set"} <= set(subcommands)
    assert not unnamed([f"letscode {name}" for name in subcommands], MANUAL)


async def test_every_config_key_is_documented(letscode_project, monkeypatch):
    assert not unnamed([f"`{key}`" for key in OPTION_TYPES], PAGES["configuration.md"])
    tables = {"memory": MemoryConfig.__annotations__}
    agent = create_agent(plugins=[ScriptedModel(call("bash", command="touch a"))])
    read = type(agent.settings).table

    def noting(settings, name, shape):
        tables[name] = shape.__annotations__
        return read(settings, name, shape)

    monkeypatch.setattr(type(agent.settings), "table", noting)
    async with agent:
        await agent.prompt("go")
    assert {"permissions", "sandbox", "memory", "checks", "task"} <= tables.keys()
    for table, keys in tables.items():
        assert f"[{table}]" in PAGES["configuration.md"]
        assert not unnamed(keys, "".join(p for p in PAGES.values() if f"[{table}]" in p)), table


def test_every_hook_is_documented():
    hooks = [f"`{name[9:]}" for name in vars(hookspecs) if name.startswith("letscode_")]
    assert not unnamed(hooks, PAGES["hooks.md"])


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def test_every_make_target_is_documented():
    targets = re.search(r"(?m)^\.PHONY: (.+)", (ROOT / "Makefile").read_text())[1].split()
    assert not unnamed([f"`make {target}" for target in targets], PAGES["architecture.md"])


def test_nothing_says_to_install_our_packages_by_bare_name():
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/*.md")]
    files += [*ROOT.glob("src/**/*.py"), *ROOT.glob("plugins/*/src/**/*.py")]
    by_name = re.compile(r"(?<!plugins )install ['\"]?letscode")
    assert not [file for file in files if by_name.search(file.read_text())]


def test_the_reference_is_current():
    assert api_reference.API_PAGE.read_text() == api_reference.api_page(), "Run `make api`."
    assert api_reference.HOOKS_PAGE.read_text() == api_reference.hooks_page(), "Run `make api`."


def test_every_public_name_has_a_docstring():
    assert list(api_reference.undocumented()) == []


def test_every_hook_says_how_it_combines_and_when_it_fires():
    listing = PAGES["hooks.md"].partition(api_reference.HOOKS_MARK)[2]
    combinations = re.findall(r"(?m)^\| \[`\w+`\]\S+ \| (.*?) \|", listing)
    assert set(combinations) == {"All", "Chain", "First", "First block"}
    assert len(combinations) == listing.count("```\n\nFires ")
