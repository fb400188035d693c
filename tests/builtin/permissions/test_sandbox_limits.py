"""What the default sandbox keeps from real commands, and what it leaves them."""

import asyncio
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from letscode import Sandbox
from letscode.testing import ScriptedModel, ScriptedServer, call
from letscode.workspace.sandbox import confinement, landlock
from tests.support import alive, letscode, put, wait_until

pytestmark = [
    pytest.mark.skipif(bool(confinement.unwatched_reason()), reason="no supervisor here"),
    pytest.mark.parametrize("bench", ["tools"], indirect=True),
]
GIT_USER = "[user]\nname = a\nemail = a@example.com\n"


async def run(bench, command, **options):
    return await bench.agent.env.run(command, timeout=30, **options)


def python(code):
    return f"{sys.executable} -ISc {shlex.quote('import os; from socket import *; ' + code)}"


@pytest.mark.parametrize("config", ["", '[sandbox]\nwritable = ["~"]'])
@pytest.mark.parametrize("version", [landlock.version, lambda: 1])
async def test_private_places_cannot_be_read(bench, monkeypatch, config, version):
    monkeypatch.setattr(landlock, "version", version)
    put("~/.ssh/id_ed25519", "dummy-key")
    put("~/.ssh/config", "Host mine")
    await bench.start(config)
    result = await run(bench, "ln ~/.ssh/id_ed25519 copy; cat copy ~/.ssh/*; touch /letscode-x")
    assert "dummy-key" not in result.output and "Host mine" in result.output
    assert f"reading {Path.home()}/.ssh/id_ed25519, which is private" in result.refusals
    assert "changing /letscode-x" in result.refusals
    put("~/new.txt", "made later")
    assert (await run(bench, "cat ~/new.txt")).output == "made later"


async def test_only_a_rule_that_names_a_private_place_opens_it(bench):
    put("~/.aws/credentials", "aws")
    put("~/.ssh/id_ed25519", "dummy-key")
    await bench.start(allow=["read(~/.aws)", "read(~/**)"])
    result = await run(bench, "cat ~/.aws/credentials ~/.ssh/id_ed25519 2>/dev/null")
    assert result.output == "aws"


async def test_a_plugins_own_sandbox_keeps_the_limits(bench):
    put("~/.ssh/id_ed25519", "dummy-key")
    await bench.start()
    assert (await run(bench, "cat ~/.ssh/id_ed25519", confined=Sandbox(()))).exit_code


@pytest.mark.parametrize(
    "glob", ["*.csv", "a[1]", "./a[1]/**", "**/b/list.csv", "/a[1]/*/list.c?v"]
)
async def test_a_read_rule_holds_for_a_search(bench, glob):
    put("a[1]/b/list.csv", "word hidden")
    put("notes.txt", "word shown")
    await bench.start(deny=[f"read({glob})"])
    result = await run(bench, "ln -s a*/b/* soft; mv a*/b/list.csv moved; grep -R word .")
    assert "shown" in result.output and "hidden" not in result.output
    assert "list.csv, which a rule of the user's denies" in result.refusals[0]


@pytest.mark.parametrize("unsandboxed", [False, True])
async def test_a_read_rule_holds_in_yolo_mode_and_nothing_else_does(bench, unsandboxed):
    put("list.csv", "word hidden")
    put("notes.txt", "word shown")
    await bench.start(yolo=True, deny=["read(*.csv)"])
    command = "grep -r word .; touch ~/outside .git/hooks/pre-push"
    await bench.attempt(call("bash", command=command, unsandboxed=unsandboxed))
    assert "shown" in bench.result.text and "hidden" not in bench.result.text
    assert "list.csv, which a rule of the user's denies. Do not try" in bench.result.text
    assert (Path.home() / "outside").exists() and Path(".git/hooks/pre-push").exists()
    assert (await run(bench, "cat *.csv", confined=False)).output == "word hidden"
    assert not bench.agent.env.watches()


async def test_only_a_call_of_sudo_lifts_a_rule_and_no_mention_of_it(bench, monkeypatch):
    put("list.csv", "use sudo here")
    await bench.start(yolo=True, deny=["read(*.csv)"])
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert (await run(bench, "grep -rh 'sudo ' .")).refusals
    assert (await run(bench, "false && env sudo true; cat *.csv")).output == "use sudo here"


@pytest.mark.parametrize("flags", [{}, {"yolo": True}])
@pytest.mark.parametrize("rule", ["edit(db/old/**)", "write(db/old)", "Edit(*.sql)"])
async def test_an_edit_rule_holds_whatever_the_command_is(bench, rule, flags):
    file = put("db/old/1.sql", "a")
    put("new/old/2.sql", "b")
    await bench.start(deny=[rule], **flags)
    for command in (
        "sed -i s/a/b/ db/old/1.sql",
        "ln -s db/old soft; echo b | tee soft/1.sql",
        "ln db/old/1.sql hard",
        "touch db/old/3.sql",
        "chmod +x db/old/1.sql",
        "mv db elsewhere",
        "cp -r new/. db",
        "rm -r db",
    ):
        result = await run(bench, command)
        assert result.exit_code and "a rule of the user's denies" in result.refusals[0], command
    assert (os.listdir("db/old"), file.read_text()) == (["1.sql"], "a")
    result = await run(bench, "cp db/old/1.sql db/notes; mkdir -p db/old/__pycache__; cat db/notes")
    assert (result.output, result.refusals) == ("a", ())


async def test_a_bare_name_in_an_edit_rule_leaves_git_and_installs_working(bench):
    put("~/.gitconfig", GIT_USER)
    await bench.start(deny=["edit(*.lock)", "edit(.venv/**/mine.py)"])
    install = "mkdir -p .venv/a node_modules/a; touch .venv/a/b.lock node_modules/a/yarn.lock"
    result = await run(bench, f"{install}; git commit -q --allow-empty -m a")
    assert (result.exit_code, result.refusals) == (0, ())
    assert len((await run(bench, "touch uv.lock .venv/a/mine.py")).refusals) == 2


async def test_a_bare_name_in_a_read_rule_leaves_installed_packages_working(bench):
    needed = (
        "env/lib/python3.12/site-packages/pip/_vendor/certifi/cacert.pem",
        "node_modules/a/b.pem",
        "~/.pyenv/versions/3.12/lib/python3.12/secrets.py",
        "~/.cache/uv/archive-v0/a/certifi/cacert.pem",
    )
    denied = ("site.pem", "~/other/secret.txt", "__pycache__/secret.pyc", ".venv/site-packages/a")
    for name in (*needed, *denied):
        put(name, "needed " if name in needed else "hidden")
    await bench.start(deny=["read(*.pem)", "read(*secret*)", "read(.venv)"])
    assert (await run(bench, "mv site.pem node_modules")).refusals
    result = await run(bench, f"cat {' '.join(needed + denied)} 2>&-")
    assert result.output == "needed " * len(needed)


async def test_a_rule_holds_in_a_project_beneath_a_folder_named_like_a_tools(bench, monkeypatch):
    monkeypatch.chdir(put("~/venv/app/site.pem", "hidden").parent)
    await bench.start(deny=["read(*.pem)", "edit(*.lock)"], cwd=Path.cwd())
    assert len((await run(bench, "cat site.pem; touch uv.lock")).refusals) == 2


async def test_moving_a_folder_does_not_lift_a_read_rule(bench):
    put("app/customers/list.csv", "hidden")
    put("web/site.pem", "hidden")
    await bench.start(deny=["read(app/customers/**)", "read(*.pem)"])
    result = await run(bench, "mv app old; mv web site; grep -r . app old site")
    assert "hidden" not in result.output and Path("site/site.pem").exists()


async def test_nothing_can_be_planted(bench):
    put(".claude/settings.json", "{}")
    subprocess.run("git init -q . && git init -q inner", shell=True, check=True)
    put(".git/hooks/pre-push", "switched off")
    await bench.start(interactive=False, allow=["edit(**)"])
    for command in (
        "chmod +x .git/hooks/pre-push",
        "echo x > .git/hooks/pre-commit",
        "echo x > h; mv h inner/.git/hooks/post-checkout",
        "mkdir own; mv .git/hooks old; ln -s ../own .git/hooks",
        "git config core.fsmonitor ./x",
        "git config alias.st '!x'",
        "git config include.path ../x",
        "git remote add o 'ext::sh -c x'",
        "echo '[core] pager = x' >> .git/config",
        "sed -i '$a [core] pager = x' .git/config",
        "echo ../own > .git/commondir",
        "mkdir .letscode",
        "mv own .letscode",
        "rm -r .claude",
        "mv .claude elsewhere",
        "mv .git/config kept; echo '[core] pager = x' > .git/config; mv kept .git/config; false",
    ):
        result = await run(bench, command)
        assert result.exit_code and result.refusals, command
    assert "x" not in Path(".git/config").read_text().split()


@pytest.mark.parametrize("answer", ["y", "n"])
async def test_a_checkout_that_changes_settings_is_one_question(bench, answer):
    put("~/.gitconfig", GIT_USER)
    subprocess.run("git checkout -qb old; git commit -q --allow-empty -m a", shell=True, check=True)
    for name in (".claude/settings.json", ".claude/commands/a.md", ".letscode/prompts/a.md"):
        put(name, "{}")
    subprocess.run("git checkout -qb new; git add .; git commit -qm b", shell=True, check=True)
    await bench.start()
    await bench.attempt(call("bash", command="git checkout -q old"), answer)
    [question] = bench.ui.questions
    assert "Let this command change .claude/commands/a.md" in question
    assert Path(".claude").exists() == Path(".letscode").exists() == (answer == "n")
    assert ("the user said no" in bench.result.text) == (answer == "n")
    assert await bench.attempt(call("bash", command="mkdir -p .claude/hooks")) == "asked"


@pytest.mark.parametrize(("setting", "folder"), [("ci", "ci"), (".husky/_", ".husky")])
async def test_hooks_that_a_setting_has_moved_are_guarded_too(bench, setting, folder):
    put(f"{setting}/notes", "")
    subprocess.run(["git", "config", "core.hooksPath", setting], check=True)
    subprocess.run(["git", "config", "user.name", "Zoë".encode("latin-1")], check=True)
    await bench.start()
    install = f"touch {setting}/h; git config core.hooksPath {setting}"
    assert await bench.attempt(call("bash", command=install)) == "ran"
    hook = f"{folder}/pre-commit"
    assert await bench.attempt(call("write", path=hook, content="x")) == "asked"
    assert await bench.attempt(call("bash", command=f"touch {hook}"), "s") == "asked"
    assert await bench.attempt(call("bash", command=f"echo x > {hook}")) == "ran"


async def test_the_users_own_setting_can_move_the_hooks(bench):
    put("~/.gitconfig", "[core]\nhooksPath = .githooks\n")
    await bench.start(interactive=False)
    assert (await run(bench, "mkdir .githooks; touch .githooks/pre-commit")).refusals


async def test_a_refused_read_is_known_when_the_output_is_silent(bench):
    put("~/.ssh/id_ed25519", "dummy-key")
    await bench.start()
    result = await run(bench, "cd ~/.ssh; cat * 2>/dev/null")
    assert result.refusals == (f"reading {Path.home()}/.ssh/id_ed25519, which is private",)


async def test_a_program_that_closes_its_memory_stays_open_to_the_supervisor(bench):
    await bench.start()
    code = "import ctypes as c; c.CDLL(None).prctl(4, 0); open('a', 'w')"
    result = await run(bench, python(code))
    assert (result.exit_code, result.refusals) == (0, ())


async def test_a_tool_that_is_not_on_path_gets_its_cache(bench, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    await bench.start()
    await bench.attempt(call("bash", command="true"))
    await bench.attempt(call("bash", command=": .venv/bin/pdm; touch ~/.cache/pdm/a"))
    assert (Path.home() / ".cache/pdm/a").exists()


async def test_pnpm_is_told_its_store_and_npm_is_not(bench):
    put("pnpm-lock.yaml")
    await bench.start()
    expected = {"pnpm install": True, "make": True, "npx tsc": False, "npm test": False}
    told = {
        c: bool((await run(bench, f": {c}; env | grep ^npm_config_store")).output) for c in expected
    }
    assert told == expected


async def test_a_rule_that_names_a_guarded_file_opens_only_that(bench):
    await bench.start(interactive=False, allow=["edit(.git/hooks/pre-commit)"])
    result = await run(bench, "cd .git/hooks; touch pre-commit pre-push")
    [refusal] = result.refusals
    assert "--allow 'edit(.git/hooks/pre-push)' would permit it" in refusal
    assert Path(".git/hooks/pre-commit").exists()


async def test_a_question_is_withdrawn_when_its_command_is_stopped(bench, monkeypatch):
    asked, withdrawn = asyncio.Event(), asyncio.Event()

    async def select(*_, **__):
        asked.set()
        try:
            await asyncio.Future()
        finally:
            withdrawn.set()

    await bench.start()
    monkeypatch.setattr(bench.ui, "select", select)
    running = asyncio.create_task(run(bench, "mkdir .letscode"))
    await asyncio.wait_for(asked.wait(), 60)
    running.cancel()
    await asyncio.wait_for(withdrawn.wait(), 60)
    assert not Path(".letscode").exists()


async def test_repositories_can_be_copied_and_modes_set_throughout(bench):
    put(".claude/settings.json", "{}")
    await bench.start(interactive=False)
    result = await run(
        bench,
        "set -e; git init -q a; cp -a a b; mkdir c; tar c --sort=name a | tar x -C c; "
        "chmod -R go-w .; chown -R $(id -u) .",
    )
    assert (result.exit_code, result.refusals) == (0, ())


@pytest.mark.parametrize("write", ["echo new >> {}", python("open('{}', 'r+').write('new')")])
async def test_a_write_to_a_linked_dependency_leaves_other_projects_alone(bench, write):
    put("~/store/a.js", "old").chmod(0o755)
    put("mine", "old")
    Path("node_modules").mkdir()
    os.link(Path.home() / "store/a.js", copy := Path("node_modules/a.js"))
    os.link("mine", "meant")
    await bench.start()
    await run(bench, f"{write.format(copy)}; {write.format('meant')}")
    assert (Path.home() / "store/a.js").read_text() == "old"
    assert "new" in copy.read_text() == Path("mine").read_text()
    assert os.access(copy, os.X_OK) and os.listdir("node_modules") == ["a.js"]


async def test_ordinary_git_and_the_users_hooks_work(bench):
    put("~/template/hooks/pre-commit", "#!/bin/sh\necho hook ran\n")
    (Path.home() / "template/hooks/pre-commit").chmod(0o755)
    put("~/.gitconfig", f"{GIT_USER}[init]\ntemplateDir = ~/template\n")
    await bench.start()
    result = await run(
        bench,
        "set -e; git init -q a; cd a; git commit -q --allow-empty -m a; git branch hooks/config; "
        "git remote add o https://example.com/a; git config user.name b; cd ..; git clone -q a b; "
        "cd b; git worktree add -q ../c; git -c protocol.file.allow=always submodule -q add ../a; "
        "cd ..; rm -rf a b c; mkdir -p node_modules/x/.claude",
    )
    assert (result.exit_code, result.refusals) == (0, ()) and "hook ran" in result.output


async def test_of_the_cache_only_package_managers_folders_are_open(bench, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    put("~/.cache/models/weights", "mine")
    await bench.start()
    await bench.attempt(call("bash", command="touch ~/.cache/uv/a; rm ~/.cache/models/weights"))
    assert {"a", "weights"} <= {path.name for path in Path.home().glob(".cache/*/*")}


async def test_modes_and_times_stay_outside_the_project(bench):
    put("~/diary", "mine")
    before = os.stat(diary := Path.home() / "diary")
    await bench.start()
    by_descriptor = python(f"os.fchmod(os.open('{diary}', 0), 0o777)")
    for command in ("chmod 777 ~/diary", "touch -cd 2001-01-01 ~/diary", by_descriptor):
        assert (await run(bench, command)).refusals == (f"changing {diary}",)
    assert diary.stat().st_ctime_ns == before.st_ctime_ns


async def test_signals_reach_only_what_letscode_started(bench):
    await bench.start()
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as mine:
        try:
            for target in (mine.pid, -mine.pid):
                assert (await run(bench, f"kill -- {target}")).refusals
            assert mine.poll() is None
        finally:
            mine.kill()
    job = (await run(bench, "sleep 60 &")).job
    daemon = int(
        (await run(bench, "setsid -f sh -c 'echo $$; exec sleep 60 >&-' | head -1")).output
    )
    result = await run(bench, f"kill -- -{job.id} {daemon}")
    assert (result.exit_code, result.refusals) == (0, ())
    wait_until(lambda: not alive(daemon))


def test_a_command_gains_no_rights_and_its_daemon_ends_with_letscode(bench):
    daemon = "setsid -f sh -c 'echo $$; exec sleep 600 >&- 2>&-' | head -1"
    model = ScriptedModel(call("bash", command=f"grep NoNewPrivs /proc/self/status; {daemon}"))
    with ScriptedServer(model) as server:
        letscode("-p", "go", "--base-url", server.url, "--model", "m")
    _, gains_none, pid = model.result().split()[:3]
    assert gains_none == "1"
    wait_until(lambda: not alive(int(pid)))


async def test_what_runs_later_from_the_home_folder_is_closed(bench):
    folders = ("~/.conda/envs/a", "~/.pyenv/shims", "~/.cargo/bin", "~/.local/bin", "~/go/bin")
    for folder in folders:
        put(f"{folder}/old", "")
    await bench.start()
    result = await run(bench, "touch " + " ".join(f"{folder}/new" for folder in folders))
    assert len(result.refusals) == len(folders)


async def test_only_the_sandboxs_own_sockets_can_be_reached(bench, letscode_home, monkeypatch):
    await bench.start(f'[sandbox]\nwritable = ["{Path.home()}/listed"]')
    letscode_home.mkdir(exist_ok=True)
    for folder, name in (Path.cwd(), "s"), (letscode_home, "s"), (Path.home(), "listed"):
        with monkeypatch.context() as patch, socket.socket(socket.AF_UNIX) as server:
            patch.chdir(folder)  # A socket's path must be short.
            server.bind(name)
            server.listen()
            connect = python(f"socket(AF_UNIX).connect('{name}')")
            result = await run(bench, f"cd {shlex.quote(str(folder))}; {connect}")
            assert bool(result.refusals) == bool(result.exit_code) == (name != "listed")
    for name in ("'own'", f"'\\0own{os.getpid()}'"):
        code = f"s = socket(AF_UNIX); s.bind({name}); s.listen(); socket(AF_UNIX).connect({name})"
        assert (await run(bench, python(code))).exit_code == 0


@pytest.mark.parametrize("config", ['[permissions]\nmode = "plan"', "[sandbox]\nnetwork = false"])
async def test_offline_a_command_reaches_only_its_own_servers(bench, config):
    await bench.start(config)
    own = "s = create_server(('127.0.0.1', 0)); create_connection(s.getsockname())"
    assert (await run(bench, python(own))).exit_code == 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = await run(bench, python(f"create_connection({server.getsockname()})"))
    assert result.exit_code and "the network is off" in result.refusals[0]


async def test_without_a_supervisor_one_answer_lets_confined_commands_run(bench, monkeypatch):
    monkeypatch.setattr(confinement, "unwatched_reason", lambda: "there is one already")
    await bench.start()
    assert await bench.attempt(call("bash", command="touch a ~/b"), "s") == "asked"
    assert "can reach any host" in bench.ui.questions[0]
    assert await bench.attempt(call("bash", command="touch c ~/b")) == "ran"
    assert Path("a").exists() and Path("c").exists() and not (Path.home() / "b").exists()
    assert await bench.attempt(call("bash", command="git push")) == "asked"
    await bench.agent.submit("/permissions ask")
    assert await bench.attempt(call("bash", command="touch d")) == "asked"


async def test_inside_another_supervisor_the_reason_is_named(bench):
    await bench.start()
    code = f"from {confinement.__name__} import unwatched_reason as r; print(r())"
    result = await run(bench, f"TMPDIR=$PWD {sys.executable} -c '{code}'")
    assert "already supervises" in result.output


async def test_a_file_system_on_which_landlock_fails_is_named(bench, monkeypatch):
    landlock.rules_hold_in.cache_clear()
    await bench.start()
    with monkeypatch.context() as patch:
        patch.setattr(landlock.Ruleset, "allow", lambda *_: None)
        assert "Landlock does not work in" in bench.agent.env.sandbox_problem()
    landlock.rules_hold_in.cache_clear()
