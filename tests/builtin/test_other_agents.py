"""A project that was set up for Claude Code, Cursor or Copilot, opened as it is."""

from pathlib import Path

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call
from tests.builtin.claude_settings import hook, settings
from tests.support import put


def skill(folder, name, body="BODY", about="Steps for a job"):
    put(f"{folder}/{name}/SKILL.md", f"---\nname: {name}\ndescription: {about}\n---\n{body}\n")


@pytest.fixture
def run(make_agent):
    async def run(line, *replies, trust=False, window=128_000, **flags):
        run.model = ScriptedModel(*replies, window=window)
        run.ui = RecordingUI(True, interactive=trust)
        run.agent = await make_agent(run.model, ui=run.ui, **flags)
        return await run.agent.submit(line)

    return run


@pytest.mark.parametrize(
    ("path", "body", "line", "sent"),
    [
        (".claude/commands/git/fix.md", "$0 $ARGUMENTS[1] $2", "/git:fix a 'b c'", "a b c $2"),
        (".claude/commands/git/fix.md", "Do $ARGUMENTS.", "/fix it's $0", "Do it's $0."),
        ("../home/.claude/commands/review.md", "Mine.", "/review now", "Mine.\n\nnow"),
        (".claude/commands/init.md", "Theirs.", "/claude:init", "Theirs."),
        (".pi/prompts/m.md", "$1>$2 {print $1} $1.50", "/m a b", "a>b {print $1} $1.50"),
        (".claude/commands/e.md", 'Is !`echo "$0"`', "/e '$(echo x)' !`ls`", "Is $(echo x)"),
        (".claude/commands/e.md", "Is !`echo '<$0>' \"'$0'\"`", "/e 'a b'", "Is <a b> 'a b'"),
        (".claude/commands/e.md", "A\n```!\necho $0\necho c\n```\nD", "/e b", "A\nb\nc\nD"),
        (".claude/commands/e.md", '\\$0 $0 run "$@"', "/e a", '$0 a run "$@"'),
        (".claude/commands/e.md", "---\narguments: [a, b]\n---\n$b $a $ab", "/e 1 2", "2 1 $ab"),
        (".pi/prompts/e.md", 'Find "$@"', "/e a b", 'Find "a b"'),
    ],
)
async def test_commands_are_filled(run, path, body, line, sent):
    put(path, body)
    await run(line, yolo=True)
    assert run.model.requests[0].messages[-1].text == sent


async def test_a_templates_command_meets_the_rules(run):
    kept = put("kept")
    put(".claude/commands/c.md", "See !`rm kept`")
    settings(permissions={"deny": ["Bash(rm:*)"]})
    await run("/c", yolo=True)
    assert kept.exists() and "was not run" in run.model.sent() and "Not run" in run.ui.text


@pytest.mark.parametrize(
    ("rule", "made"),
    [
        ("Read(./data/**)", call("read", path="data/a")),
        ("Read(/data/*)", call("bash", command="cat data/a")),
        ("Write(**/a)", call("edit", path="data/a", old_string="x", new_string="y")),
        ("Bash(echo * | wc)", call("bash", command="true; echo a|wc -l")),
        ("Skill(ship-it)", call("skill_ship_it")),
        ("Read(//etc/**)", call("read", path="/etc/hostname")),
        ("WebFetch(domain:a.test)", call("read", path="http://a.test/")),
    ],
)
async def test_deny_rules_hold_without_trust_and_odd_ones_are_named_once(run, rule, made):
    put("data/a", "x")
    skill(".claude/skills", "ship-it")
    settings(name="settings.local.json", permissions={"deny": ["WebSearch", 7, rule]})
    await run("go", made)
    assert "Denied" in run.model.result() and run.agent.labels["permissions"] == "auto"
    assert "WebSearch" in run.ui.text
    await run.agent.close()
    await run("/import")
    assert not run.ui.notices and "WebSearch" in run.ui.shown[0]


async def test_allow_rules_and_hooks_need_trust_and_one_switch_turns_all_off(run):
    settings(permissions={"allow": ["Edit(a)"]}, hooks={"UserPromptSubmit": hook("echo HERON")})
    write = call("write", path="a", content="x")
    await run("go", write, permissions="ask")
    assert "letscode trust" in run.ui.text and "HERON" not in run.model.sent()
    await run("go", write, permissions="ask", no_other_agents=True)
    assert "HERON" not in run.model.sent() and not Path("a").exists()
    await run("go", write, permissions="ask", trust=True)
    assert "HERON" in run.model.sent() and Path("a").exists() and len(run.ui.questions) == 1


async def test_a_subagent_has_its_prompt_tools_and_model(run):
    header = "name: scout\ndescription: Looks: far\ntools: Read, Grep, WebSearch\nmodel: other"
    put(".claude/agents/team/s.md", f"---\n{header}\n---\nYou SCOUT.")
    await run("go", call("task", prompt="look", agent="scout", write=True))
    parent, child = run.model.requests[:2]
    assert "scout: Looks: far" in next(t.description for t in parent.tools if t.name == "task")
    assert "You SCOUT." in child.system and child.model.id == "other"
    assert [tool.name for tool in child.tools] == ["read", "bash"] and "WebSearch" in run.ui.text


async def test_instructions_and_rules_load_when_they_apply(run):
    put("AGENTS.md", "STUB")
    put("CLAUDE.md", "@AGENTS.md\nREAL")
    put("CLAUDE.local.md", "LOCAL")
    put("src/.claude/CLAUDE.md", "NESTED")
    put(".claude/rules/all.md", "ALWAYS")
    put(".claude/rules/a.md", '---\npaths:\n  - "src/**/*.{ts,tsx}"\n---\nCLAUDES')
    put(".cursor/rules/b.mdc", "---\nglobs: *.py,*.tsx\nalwaysApply: false\n---\nCURSORS")
    put(".github/instructions/c.instructions.md", "---\napplyTo: 'src/**'\n---\nCOPILOTS")
    put(".github/instructions/d.instructions.md", "---\napplyTo: '**/*.go'\n---\nOTHER")
    put("src/ui/a.tsx")
    await run("go", call("read", path="src/ui/a.tsx"))
    first, later = (request.system for request in run.model.requests)
    assert [first.count(word) for word in ("STUB", "REAL", "LOCAL", "ALWAYS")] == [1, 1, 1, 1]
    for word in ("NESTED", "CLAUDES", "CURSORS", "COPILOTS"):
        assert word in later and word not in first
    assert "OTHER" not in later and "applyTo" not in later


async def test_many_skills_are_an_index_and_one_tool(run):
    for number in range(200):
        skill(".codex/skills/group", f"procedure-{number}")
    skill(".claude/skills", "zebra", "Run ${CLAUDE_SKILL_DIR}/go on $0", "Deploying to staging")
    found, load = call("skill", name="deployment"), call("skill", name="zebra", message="eu")
    await run("go", found, load, window=16_000)
    assert len(run.model.requests[0].tools) == 5 and "procedure-1," in run.model.sent(0)
    assert "zebra: Deploying" in run.model.sent(1)
    assert f"Run {Path.cwd()}/.claude/skills/zebra/go on eu" in run.model.result()


@pytest.mark.parametrize(("line", "replies"), [("/ship", []), ("go", [call("skill_ship")])])
async def test_a_loaded_skill_survives_compaction(run, line, replies):
    skill(".claude/skills", "ship", "ORCHID")
    await run(line, *replies, *["filler " * 900] * 3)
    for later in ("on", "on", "/compact", "on"):
        assert not (await run.agent.submit(later)).error
    assert "ORCHID" in run.model.sent()


@pytest.mark.parametrize("header", ["", "---\nname: Ship It\n---\n"])
async def test_their_skill_needs_no_description_and_goes_by_its_folder(run, header):
    put(".claude/skills/ship/SKILL.md", f'{header}# Shipping\n\nmain "$@"')
    await run("/ship now")
    assert 'main "$@"' in run.model.sent()


async def test_a_skill_that_links_to_a_secret_is_not_sent_as_its_description(run):
    link = put(".claude/skills/ship/notes").with_name("SKILL.md")
    link.symlink_to(put(".env", "KEY=PRIVATE").resolve())
    await run("go")
    assert "PRIVATE" not in str(run.model.requests[0].tools) and "not a .md file" in run.ui.text


@pytest.mark.parametrize("base", ["web", ".", "../home"])
async def test_a_relative_deny_rule_holds_in_the_working_folder(run, base):
    folder = put("web/data/a", "x").resolve().parents[1]
    settings(base, permissions={"deny": ["Read(data/**)"]})
    await run("go", call("read", path="data/a"), cwd=folder)
    assert "Denied" in run.model.result()


async def test_a_hidden_claude_file_is_named(run):
    put("AGENTS.md", "ONE"), put("CLAUDE.md", "TWO")
    await run("go")
    assert "CLAUDE.md: AGENTS.md comes first" in run.ui.text


async def test_only_the_user_turns_off_the_users_hooks(run, letscode_home):
    settings(letscode_home, hooks={"UserPromptSubmit": hook("exit 2")})
    settings(disableAllHooks=True)
    assert "A hook refused" in (await run("go", trust=True)).error
    settings(letscode_home, "settings.local.json", disableAllHooks=True)
    assert (await run("go")).error is None


async def test_patterns_as_people_write_them(run):
    headers = [
        "globs: [**/*.ts, x/*]",
        "globs:\n  - *.js # old\n  - **/*.ts",
        "globs: *.ts # all of them",
        "alwaysApply: true # for now",
        "globs: src/*.ts",
    ]
    for number, header in enumerate(headers):
        put(f"web/.cursor/rules/{number}.mdc", f"---\n{header}\n---\nRULE-{number}")
    put(".git/HEAD")
    file = put("web/src/a.ts", "x").resolve()
    await run("go", call("read", path="a.ts"), cwd=file.parent)
    assert [h for n, h in enumerate(headers) if f"RULE-{n}" not in run.model.sent()] == []


@pytest.mark.parametrize("mapping", ["", '[task]\nhelper_models = { haiku = "small" }'])
async def test_claudes_model_names_mean_the_current_one_unless_mapped(run, mapping):
    put("~/.letscode/config.toml", mapping)
    put(".claude/agents/s.md", "---\nname: scout\ndescription: Looks\nmodel: haiku\n---\nScout.")
    await run("go", call("task", prompt="look", agent="scout"))
    parent, child = run.model.requests[:2]
    assert child.model.id == ("small" if mapping else parent.model.id)


@pytest.mark.parametrize("is_off", [False, True])
async def test_skills_are_found_in_every_agents_folder(run, is_off):
    usual, others = ["agents", "pi", "claude"], ["codex", "opencode", "github", "cursor"]
    for name in usual + others:
        skill(f".{name}/skills", name)
    put("CLAUDE.md", "PLAIN")
    await run("go", no_other_agents=is_off)
    found = {name.removeprefix("skill_") for name in run.agent.tools if name.startswith("skill_")}
    assert found == set(usual if is_off else usual + others) and "PLAIN" in run.model.sent()


async def test_a_skill_is_told_its_places(run):
    skill(".agents/skills", "where", "${SKILL_DIR} {baseDir} ${PROJECT_DIR} ${CLAUDE_SESSION_ID}")
    await run("/skill:where")
    folder = Path.cwd() / ".agents/skills/where"
    assert f"{folder} {folder} {Path.cwd()} {run.agent.session.id}" in run.model.sent()


async def test_import_copies_cursors_old_rules(run):
    put(".cursorrules", "Prefer tabs.")
    await run("/import", trust=True)
    assert "Prefer tabs." in Path("AGENTS.md").read_text()
