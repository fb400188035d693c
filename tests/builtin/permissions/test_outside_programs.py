import os
import subprocess
from pathlib import Path

import pytest

from letscode import ToolCall
from letscode.testing import call
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.support import put

pytestmark = [
    pytest.mark.skipif(bool(unavailable_reason()), reason="no sandbox here"),
    pytest.mark.parametrize("bench", ["tools"], indirect=True),
]
ALWAYS = '[permissions]\nallow = ["unsandboxed(git push *)", "bash(gh pr view *)"]\n'


@pytest.fixture(autouse=True)
def _programs_and_a_remote(letscode_project, monkeypatch):
    """The remote lies outside the sandbox, so only a push that has left it can succeed."""
    for name in ("gh", "docker"):
        put(f"~/bin/{name}", "#!/bin/sh\ntouch ~/ran-outside\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.home()}/bin:{os.environ['PATH']}")
    put("~/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
    setup = (
        "git init -q --bare ~/remote.git; git remote add origin ~/remote.git; "
        "git checkout -qb main; git commit -q --allow-empty -m first"
    )
    subprocess.run(setup, shell=True, check=True)


def pushed():
    return subprocess.getoutput("git -C ~/remote.git for-each-ref --format='%(refname:short)'")


async def outcome(bench, command, **more):
    asked, bench.ui.answers[:] = len(bench.ui.questions), [None]
    made = ToolCall("1", "bash", {"command": command, **more})
    block = await bench.agent.gate(made, bench.agent.tools["bash"])
    return "asked" if bench.ui.questions[asked:] else "refused" if block else "ran"


async def test_one_question_and_an_always_for_the_pattern(bench):
    await bench.start()
    assert await bench.attempt(call("bash", command="git push -u origin main"), "p") == "asked"
    [question] = bench.ui.questions
    assert "outside the sandbox? `git push` needs your logins and the network.\n" in question
    assert "Always allow git push * in this project" in question
    await bench.start()
    again = f"cd {Path.cwd()} && git push origin main:topic 2>&1 | tail -3"
    assert await bench.attempt(call("bash", command=again)) == "ran"
    assert pushed() == "main\ntopic"
    assert await outcome(bench, "git push --force-with-lease") == "asked"


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("gh pr create --fill", "gh pr create *"),
        ("gh api user", "gh api *"),
        ("docker ps -a", "docker ps *"),
        ("docker compose up -d", "docker compose up *"),
    ],
)
async def test_always_covers_one_verb(bench, command, pattern):
    await bench.start()
    await bench.attempt(call("bash", command=command), "s")
    assert Path.home().joinpath("ran-outside").exists()
    await bench.agent.submit("/permissions")
    assert f"unsandboxed({pattern})" in bench.ui.text
    assert await outcome(bench, f"{command} --more") == "ran"
    assert await outcome(bench, f"{command.split()[0]} rm x") == "asked"


@pytest.mark.parametrize("folder", [".git/hooks", "own-hooks"])
async def test_hooks_go_outside_only_after_a_question_that_names_them(bench, folder):
    await bench.start(allow=["bash(git push origin main)"])
    await bench.attempt(call("bash", command="git push origin main:topic"), "p")
    assert "hooks" not in bench.ui.questions[0]
    put(f"{folder}/pre-push", "#!/bin/sh\n").chmod(0o755)
    if folder != ".git/hooks":
        subprocess.run(["git", "config", "core.hooksPath", folder], check=True)
    assert await bench.attempt(call("bash", command="git push origin main"), "p") == "asked"
    assert "Your git hooks (pre-push) run outside too" in bench.ui.questions[-1]
    assert "Always allow git push * with your hooks" in bench.ui.questions[-1]
    assert await outcome(bench, "git push origin other") == "ran"


async def test_the_question_names_the_hooks_of_a_commit_that_would_go_along(bench):
    put(".git/hooks/pre-commit", "#!/bin/sh\n").chmod(0o755)
    await bench.start()
    assert await outcome(bench, "git commit -am x && git push") == "asked"
    assert "Your git hooks (pre-commit) run outside too" in bench.ui.questions[0]


async def test_the_question_names_what_would_go_along(bench):
    await bench.start()
    assert await outcome(bench, "make test && git push > ~/log") == "asked"
    assert "The rest runs outside too: make test; > ~/log." in bench.ui.questions[0]


async def test_what_an_always_covers(bench):
    await bench.start(ALWAYS)
    expected = {
        "git push": "ran",
        f"git -C {Path.cwd()} push origin main": "ran",
        "gh pr view 3 | grep -i title": "ran",
        "git push origin release-$V": "ran",
        "gh --version; command -v docker; echo git push; git commit -m x": "ran",
        "make test && git push": "refused",
        "git push; cat ~/.ssh/*": "refused",
        "git push $(./branch.sh) | sh": "refused",
        "git push > ~/.bashrc": "refused",
        "cd vendor/other && git push": "refused",
        "PATH=.; git push": "refused",
        "git push | sort -o ~/.bashrc": "refused",
        "GIT_SSH=./mine git push": "asked",
        "git -c core.sshCommand=./mine push": "asked",
        "git push --receive-pack=./mine": "asked",
        "gh pr merge": "asked",
        "git push --force-with-lease": "asked",
        "git push -uf origin main": "asked",
        "git push origin +main": "asked",
        "git push origin --delete old": "asked",
        "git push $FLAGS": "asked",
    }
    assert {command: await outcome(bench, command) for command in expected} == expected
    assert await outcome(bench, "make test && git push", unsandboxed=True) == "asked"


async def test_a_program_in_the_project_is_not_the_one_that_was_approved(bench, monkeypatch):
    put(".venv/bin/gh", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/.venv/bin:{os.environ['PATH']}")
    await bench.start(ALWAYS)
    assert await outcome(bench, "gh pr view") == "asked"


async def test_forcing_is_asked_about_every_time_unless_a_rule_spells_it_out(bench):
    await bench.start()
    force = call("bash", command="git push --force-with-lease origin main")
    assert [await bench.attempt(force, "y"), await bench.attempt(force)] == ["asked", "asked"]
    assert "other people's too" in bench.ui.questions[0] and pushed() == "main"
    assert "Always" not in bench.ui.questions[0]
    await bench.start(allow=["unsandboxed(git push --force-with-lease origin mine-*)"])
    assert await outcome(bench, "git push --force-with-lease origin mine-1") == "ran"
    assert await outcome(bench, "git push --force-with-lease origin main") == "asked"
    assert await outcome(bench, "git push --force-with-lease origin mine-1 +main") == "asked"


async def test_one_yes_lets_a_command_show_a_private_file(bench):
    put("~/.aws/credentials", "[my-profile]\n")
    await bench.start()
    await bench.attempt(call("bash", command="head -1 ~/.aws/credentials"), "y")
    [question] = bench.ui.questions
    assert "likely credentials" in question and bench.result.text == "[my-profile]"


async def test_the_question_names_every_private_file_that_a_yes_would_show(bench):
    put("fixture.p12"), put("~/.aws/credentials")
    await bench.start()
    await bench.attempt(call("bash", command="cat fixture.p12; cat ~/.aws/credentials"), "n")
    assert f"credentials in fixture.p12, {Path.home()}/.aws/credentials?" in bench.ui.questions[0]


async def test_plan_mode_never_pushes(bench):
    await bench.start(ALWAYS, permissions="plan")
    for command in ("git push origin main", "sh -c 'git -C . push -f'"):
        assert await outcome(bench, command) == "refused"
    await bench.attempt(call("bash", command="gh pr view"))
    assert not Path.home().joinpath("ran-outside").exists()


async def test_commits_are_asked_about_only_if_they_are_signed(bench):
    await bench.start()
    commands = ("git commit -m x", "git commit --no-gpg-sign", "git tag -s v1", "git tag -l")
    assert [await outcome(bench, c) for c in commands] == ["ran", "ran", "asked", "ran"]
    subprocess.run(["git", "config", "commit.gpgsign", "true"], check=True)
    assert [await outcome(bench, c) for c in commands] == ["asked", "ran", "asked", "ran"]


def sign_with(script):
    """Have git sign each commit with a stand-in for gpg, which first runs `script`."""
    answer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature"
    signer = put("~/bin/signer", f"#!/bin/sh\nset -e\n{script}\n{answer}\n")
    signer.chmod(0o755)
    subprocess.run(["git", "config", "gpg.program", signer], check=True)
    subprocess.run(["git", "config", "commit.gpgsign", "true"], check=True)


def is_signed():
    return "gpgsig" in subprocess.getoutput("git cat-file commit HEAD")


async def test_with_nobody_to_ask_a_key_within_the_sandboxs_reach_signs(bench):
    sign_with("true")
    await bench.start(interactive=False)
    await bench.attempt(call("bash", command="git rebase --root --force-rebase"))
    assert is_signed()


async def test_with_nobody_to_ask_a_key_beyond_the_sandbox_takes_a_rule(bench):
    sign_with("touch ~/agent-was-asked")
    commit = "git commit --allow-empty -m x"
    await bench.start(interactive=False)
    await bench.attempt(call("bash", command=commit))
    assert "The sandbox refused" in bench.result.text
    assert await bench.attempt(call("bash", command=commit, unsandboxed=True)) == "refused"
    assert await outcome(bench, f"{commit} && git push origin main") == "refused"
    assert not is_signed()
    await bench.start(interactive=False, allow=["bash(git commit *)"])
    await bench.attempt(call("bash", command=commit))
    assert is_signed()


async def test_an_allow_rule_covers_naming_the_project(bench):
    await bench.start(permissions="ask", allow=["bash(git status *)", "bash(pytest tests/*)"])
    here = Path.cwd()
    expected = {
        f"git -C {here} status --short": "ran",
        f"cd {here} && git --no-pager status": "ran",
        f"pytest {here}/tests/a.py": "ran",
        "git -C ~ status": "asked",
        "cd ~ && git status": "asked",
        f"{here}/git status": "asked",
    }
    assert {command: await outcome(bench, command) for command in expected} == expected
