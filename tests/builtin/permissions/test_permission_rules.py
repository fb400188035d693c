import json
from pathlib import Path

import pytest

from letscode import Block, ToolCall, UsageError, create_agent, hookimpl
from letscode.builtin.permissions.rules import Rule
from letscode.cli.launch import launch
from letscode.workspace.sandbox import confinement
from tests.support import OTHER_NAMES, put


@pytest.fixture
def judge(bench, monkeypatch):
    """Put calls to the gate without running them."""
    monkeypatch.setattr(confinement, "unavailable_reason", lambda network: None)

    async def judge(tool, **arguments):
        asked = len(bench.ui.questions)
        bench.ui.answers[:] = [None]
        tool = tool if tool in bench.agent.tools else OTHER_NAMES.get(tool, tool)
        block = await bench.agent.gate(ToolCall("1", tool, arguments), bench.agent.tools[tool])
        if len(bench.ui.questions) > asked:
            return "asked"
        return "denied" if isinstance(block, Block) else "ran"

    return judge


def rules(**lists):
    return "[permissions]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in lists.items())


DENIED = [
    "git push",
    "git   push origin main",
    "ls && git push",
    "ls\ngit push &",
    "ls | git push",
    "(cd x; git push)",
    "echo $(git push)",
    'echo "`git push`"',
    "diff <(git push) x",
    "A=1 B=2 git push",
    "A=$(git push)",
    "export A=$(git push)",
    "if true; then git push; fi",
    "f() { git push; }; f",
    "'git' \"pu\"sh",
    "g\\it push",
    "git \\\n  push",
    "/usr/bin/git push",
    "$HOME/bin/git push",
    "git -C x -c a=b push",
    "git >/dev/null push",
    "ls && git 2>&1 push",
    "env A=1 timeout 5 git push",
    "time git push",
    "sudo -u me /usr/bin/env -i git push",
    "ls | xargs -n1 git push",
    "find . -exec git push \\;",
    "bash -lc 'ls; git push'",
    "eval git push",
    "trap 'git push' EXIT",
    "cat <<E\n$(git push)\nE",
    "cat <<E | git push\nx\nE",
    "git push $remote",
]
UNCLEAR = [
    "echo 'unclosed",
    "$git push",
    "env $git push",
    "echo push | xargs git",
    "git $verb",
    "git $(echo push)",
    "git pus{h,}",
    "git pus[h]",
    "$'git' push",
    "gi\\\nt push",
    "echo git push | sh",
    'eval "$x"',
    "cat <<E\n`git push`\nE",
    "cat <<-E\n\t$(git push)\n\tE",
    'echo "${x:-`git push`}"',
    "echo `echo \\`git push\\``",
    "echo \\ #; git push",
]
HARMLESS = [
    "git status",
    "echo 'git push' \"git push\" git push",
    "git commit -m 'do not git push; $(git push)'",
    "ls # git push",
    "cat <<'E'\ngit push `git push` $(git push)\nE",
    'git add "$file" *.py',
    "for f in *.py; do wc -l $f; done",
    "find . -name '*.py' | xargs grep -n x",
    "find . -exec wc -l {} +",
    "time ls $HOME",
    "env echo git push",
    "which bash; bash script.sh; command -v sh",
    "[ -f x ] && echo $((1 + 2))",
]


async def test_deny_sees_every_part_of_a_command(bench, judge):
    await bench.start(rules(deny=["bash(git push*)"], allow=["bash(git *)"]))
    expected = {"denied": DENIED, "asked": UNCLEAR, "ran": HARMLESS}
    wanted = {command: outcome for outcome, commands in expected.items() for command in commands}
    assert {command: await judge("bash", command=command) for command in wanted} == wanted


@pytest.mark.parametrize("mode", ["auto", "ask", "plan", "yolo"])
async def test_deny_wins_in_every_mode(bench, judge, mode):
    denied = ["Bash(git push:*)", "read(.env)"]
    await bench.start(rules(deny=denied, allow=["*"]), permissions=mode)
    assert await judge("bash", command="git push") == "denied"
    assert await judge("read", path=".env") == "denied"
    assert await judge("bash", command="git $verb") == ("denied" if mode == "yolo" else "asked")


async def test_allow_must_cover_every_part(bench, judge):
    allowed = ["bash(git status*)", "bash(wc *)", "unsandboxed(docker ps)", "edit(out/**)"]
    await bench.start(rules(allow=allowed), permissions="ask")
    for command in ("git status -s 2>&1 | wc", "git status >/dev/null", "wc >out/n", "docker ps"):
        assert await judge("bash", command=command) == "ran", command
    for command in (
        "git status; rm x",
        "git status $(rm x)",
        "git status > x",
        "PATH=. git status",
        "PATH=.; git status",
        "./git status",
        "wcx",
        "git status '",
    ):
        assert await judge("bash", command=command) == "asked", command
    assert await judge("bash", command="git status", unsandboxed=True) == "asked"
    assert await judge("bash", command="docker ps", unsandboxed=True) == "ran"


@pytest.mark.parametrize(
    ("config", "mode", "outcome"),
    [
        (rules(allow=["bash(ls*)"]), "auto", "asked"),
        (rules(allow=["bash(ls*)"]), "plan", "asked"),
        (rules(allow=["bash"]), "ask", "asked"),
        (rules(allow=["unsandboxed(ls*)"]), "auto", "asked"),
        (rules(allow=["bash(ls*)"]), "yolo", "ran"),
        (rules(allow=["edit(a)"]), "auto", "ran"),
    ],
)
async def test_any_bash_rule_makes_the_unparsable_a_question(bench, judge, config, mode, outcome):
    await bench.start(config, permissions=mode)
    assert await judge("bash", command="ls 'unclosed") == outcome


async def test_paths_are_followed_past_cd(bench, judge):
    put("api/db/id_rsa", "x")
    await bench.start(rules(deny=["edit(api/db/**)"]))
    assert await judge("bash", command="cd api && cd db && cat id_rsa") == "asked"
    assert await judge("bash", command="(cd web); cd api; echo > db/1.sql") == "denied"
    assert await judge("bash", command="cd web; echo > db/1.sql") == "ran"


async def test_path_rules(bench, judge):
    Path(".env").write_text("x")
    Path("alias").symlink_to("migrations")
    denied = ["read(.env)", "edit(migrations/**)", "edit(src/*.lock)", "edit(app/[id]/)"]
    await bench.start(rules(deny=[*denied, "read(~/private)"]), yolo=True)
    for tool, path, outcome in [
        ("read", "sub/.env", "denied"),
        ("edit", ".env", "denied"),
        ("read", ".env.example", "ran"),
        ("read", "~/private/a/b", "denied"),
        ("read", "migrations/1.sql", "ran"),
        ("write", "migrations/a/1.sql", "denied"),
        ("edit", "x/../migrations/1.sql", "denied"),
        ("edit", str(Path("alias/1.sql").absolute()), "denied"),
        ("edit", "docs/migrations/1.md", "ran"),
        ("edit", "src/a.lock", "denied"),
        ("edit", "src/deep/a.lock", "ran"),
        ("edit", "app/[id]/page.tsx", "denied"),
    ]:
        assert await judge(tool, path=path) == outcome, (tool, path)
    for command in ("cat .env", "wc < .env", "echo x >> migrations/1.sql"):
        assert await judge("bash", command=command) == "denied", command
    assert await judge("bash", command="echo .env >> .gitignore") == "ran"


async def test_a_broad_allow_stays_inside_the_project(bench, judge):
    Path("shortcut").symlink_to(Path.home())
    allowed = ["edit", "edit(shortcut/**)", "edit(.git/info/*)", "edit(~/notes/**)"]
    await bench.start(rules(allow=allowed), permissions="ask")
    for path, outcome in {
        "a/b": "ran",
        ".git/info/x": "ran",
        "~/notes/a": "ran",
        ".git/hooks/x": "asked",
        "shortcut/x": "asked",
    }.items():
        assert await judge("write", path=path, content="") == outcome, path


async def test_rules_name_any_tool_and_a_misspelt_one_is_reported(bench, judge):
    class Server:
        @hookimpl
        def letscode_register_tools(self, registry):
            for name in ("db_query", "db_drop", "mail"):
                registry.add(lambda text="": text, name=name, access="external")

    config = rules(allow=["db_*"], deny=["db_drop", "db_*(*DELETE*)", "bsah(rm*)"])
    await bench.start(config, plugins=[Server()])
    assert await judge("db_query", text="SELECT 1") == "ran"
    assert await judge("db_query", text="DELETE FROM t") == await judge("db_drop") == "denied"
    assert await judge("mail") == "asked" and "bsah(rm*) names no tool" in bench.ui.text


async def test_an_allow_rule_needs_all_texts_to_match_and_a_deny_rule_one(bench, judge):
    class Server:
        @hookimpl
        def letscode_register_tools(self, registry):
            registry.add(lambda to="", cc="": "", name="mail", access="external")

    await bench.start(allow=["mail(*@us.test)"], deny=["mail(boss@*)"], plugins=[Server()])
    for cc, outcome in {"b@us.test": "ran", "b@x.test": "asked", "boss@us.test": "denied"}.items():
        assert await judge("mail", to="a@us.test", cc=cc) == outcome


async def test_claude_codes_ask_rules_come_between_deny_and_allow(bench, judge):
    asks = ["Bash(git push:*)", "Bash(rm *)", "Edit(*.lock)", "Read(notes)", "Task"]
    put(".claude/settings.json", json.dumps({"permissions": {"ask": [*asks, "WebFetch"]}}))
    put("notes", "x")
    await bench.start(rules(allow=["bash", "edit", "read", "fetch"], deny=["bash(rm -f *)"]))
    calls = [
        ("bash", {"command": "ls && git push"}),
        ("bash", {"command": "git $verb"}),
        ("bash", {"command": "cat notes"}),
        ("write", {"path": "a/b.lock", "content": ""}),
        ("read", {"path": "notes"}),
        ("read", {"path": "http://a.test/"}),
        ("task", {"prompt": "look"}),
    ]
    for tool, arguments in calls:
        assert await judge(tool, **arguments) == "asked", arguments
    assert "which matches the ask rule bash(git push:*)?" in bench.ui.questions[0]
    assert await judge("bash", command="rm -f a") == "denied"
    assert await judge("bash", command="git status") == await judge("read", path="b") == "ran"
    await bench.agent.submit("/permissions plan")
    assert await judge("write", path="b.lock", content="") == "denied"
    await bench.agent.submit("/permissions yolo")
    assert {await judge(tool, **arguments) for tool, arguments in calls} == {"ran"}


@pytest.mark.parametrize(
    ("flag", "rule"), [("allow", "git push"), ("deny", "bash(ls"), ("deny", "Bash(a *),Bash(b *)")]
)
def test_a_flag_that_is_no_rule_stops_the_launch(letscode_project, flag, rule):
    with pytest.raises(UsageError, match=r"is not a rule\. Write TOOL") as refusal:
        launch([f"--{flag}", rule, "--version"])
    assert refusal.value.exit_code == 2
    with pytest.raises(UsageError, match="is not a rule"):
        create_agent(installed=False, **{flag: [rule]})


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("Caf\u00e9/", "cafe\u0301/a"), ("STRASSE", "stra\u00dfe"), ("stra?e", "stra\u00dfe")],
)
def test_on_macos_a_deny_rule_holds_for_every_spelling_of_a_name(pattern, name, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert Rule("read", pattern).matches_path(Path("/p", name), Path("/p"), widely=True)
