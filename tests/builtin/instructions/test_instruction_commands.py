"""`/init`, `/memory` and `/import`."""

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call
from tests.builtin.instructions.test_instructions import system as system
from tests.support import put

NO_SERVER = "not an address"


@pytest.fixture
def run(make_agent):
    async def command(line, *answers, interactive=True):
        ui = RecordingUI(*answers, interactive=interactive)
        result = await (await make_agent(ui=ui, base_url=NO_SERVER)).submit(line)
        return ui.text + (result.error or "")

    return command


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"Makefile": "check := 1\nbuild test: dep\n\ttrue\n"}, ["make build", "make test"]),
        (
            {"package.json": '{"scripts": {"test": "x", "lint": "y"}}', "pnpm-lock.yaml": ""},
            ["pnpm test", "pnpm run lint"],
        ),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, ["uv run pytest"]),
        ({"Cargo.toml": "", "package.json": "{broken"}, ["cargo build", "cargo test"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew build", "./gradlew test"]),
        ({}, []),
    ],
)
async def test_init_detects_commands(run, letscode_project, files, commands):
    for name, content in files.items():
        put(name, content)
    await run("/init")
    assert (letscode_project / "AGENTS.md").read_text().split("`")[1::2] == commands


async def test_init_has_the_model_draft_the_file(make_agent, letscode_project):
    put("Makefile", "test:\n\ttrue\n")
    put("CLAUDE.md", "RULE-CLAUDE")
    model = ScriptedModel(call("write", path="AGENTS.md", content="Drafted.\n"), "done")
    agent = await make_agent(model)
    await agent.submit("/init in French")
    assert (letscode_project / "AGENTS.md").read_text() == "Drafted.\n"
    assert all(words in model.sent() for words in ("`make test`", "@CLAUDE.md", "in French"))


async def test_the_users_file_for_claude_serves_until_they_have_ours(run, system):
    put("~/.claude/CLAUDE.md", "THEIRS @style.md")
    put("~/.claude/style.md", "IMPORTED")
    assert "THEIRS" in await system() and "IMPORTED" in await system()
    assert "THEIRS" not in await system(no_other_agents=True)
    assert "CLAUDE.md" not in await run("/help")
    put("~/.letscode/AGENTS.md", "OURS")
    assert "OURS" in await system() and "THEIRS" not in await system()


async def test_init_never_overwrites(run):
    path = put("AGENTS.md", "mine")
    assert "already exists" in await run("/init")
    assert path.read_text() == "mine"


async def test_init_does_not_hide_the_file_that_was_in_use(run, system):
    put("CLAUDE.md", "RULE-CLAUDE")
    await run("/init")
    assert "RULE-CLAUDE" in await system()


async def test_memory_selects_and_creates_a_file(run, letscode_home):
    await run("/memory", "user", "Be brief.")
    assert (letscode_home / ".letscode/AGENTS.md").read_text() == "Be brief.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
async def test_memory_edits_the_file_in_use_and_keeps_its_encoding(run, encoding):
    path = put("CLAUDE.md", "old\r\n".encode(encoding))
    await run("/memory edit project", "new é\nlines")
    assert path.read_bytes() == "new é\r\nlines\r\n".encode(encoding)


async def test_memory_loses_neither_of_two_edits(make_agent, letscode_project):
    class SlowEditor(RecordingUI):
        async def edit(self, text, *, suffix=".md"):
            put("AGENTS.md", "theirs")
            return "mine"

    agent = await make_agent(ScriptedModel(), ui=SlowEditor())
    assert "changed while" in (await agent.submit("/memory edit project")).error
    assert {path.read_text() for path in letscode_project.glob("AGENTS*")} == {"mine", "theirs"}


async def test_import_previews_and_adds_nothing_twice(run, system, letscode_home):
    target = put("AGENTS.md", "# Ours\n\n- Use tabs.\n")
    put("CLAUDE.md", "@AGENTS.md\n\n# Style\n\n* use tabs\n* RULE-CLAUDE\n")
    put("GEMINI.md", "# Only repeats\n\n- RULE-CLAUDE\n")
    put(".cursor/rules/ts.mdc", "---\nglobs: *.ts\n---\nRULE-CURSOR\n")
    put(".github/copilot-instructions.md", "RULE-COPILOT @more.md\n".encode("utf-16"))
    put(".github/more.md", "RULE-MORE")
    put("~/.codex/AGENTS.md", "RULE-CODEX")
    assert "RULE-CURSOR" in await run("/import", False, False)
    assert "RULE-CURSOR" in await run("/import", interactive=False)
    assert target.read_text() == "# Ours\n\n- Use tabs.\n"
    await run("/import", True, True)
    assert target.read_text() == (
        "# Ours\n\n- Use tabs.\n\n## From CLAUDE.md\n\n# Style\n\n* RULE-CLAUDE\n\n"
        "## From .cursor/rules/ts.mdc, for files that match `*.ts`\n\nRULE-CURSOR\n\n"
        "## From .github/copilot-instructions.md\n\nRULE-COPILOT @.github/more.md\n"
    )
    assert "RULE-CODEX" in (letscode_home / ".letscode/AGENTS.md").read_text()
    assert "RULE-MORE" in await system()
    assert "Nothing new" in await run("/import")


async def test_commands_do_not_follow_an_untrusted_link_out(run, letscode_project):
    private = put("~/private.md", "PRIVATE")
    (letscode_project / "GEMINI.md").symlink_to(private)
    assert "PRIVATE" not in await run("/import", True)
    (letscode_project / "AGENTS.md").symlink_to(private)
    assert "not trusted" in await run("/memory edit project", "changed")
    assert private.read_text() == "PRIVATE"
