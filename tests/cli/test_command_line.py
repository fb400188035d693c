import importlib.util
import os
import signal
import subprocess
import sys

import pytest

from letscode import ProviderError, __version__
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import LETSCODE, letscode, put, start_letscode, wait_until


@pytest.fixture
def server(letscode_project):
    with ScriptedServer(ScriptedModel()) as server:
        yield server


def test_print_gives_only_the_answer_and_continue_carries_on(server):
    server.model.add(call("bash", command="echo noise"), "list[int] \x1b[2J\x1b7\x1bcdone")
    done = letscode("fix", "-p", "it", "-m", "other", server=server)
    assert (done.returncode, done.stdout) == (0, "list[int] done\n")
    assert "echo noise" in done.stderr and server.bodies[0]["model"] == "other"
    letscode("-pc", "more", server=server)
    assert "fix it" in server.model.sent() and "more" in server.model.sent()
    assert "(last used)" in letscode("-c", "/status", server=server).stdout


@pytest.mark.parametrize("words", [("-p", "explain"), ("-p",), ("explain",), ("--frontend=json",)])
def test_piped_text_is_only_text(server, letscode_project, words):
    put(letscode_project / "secret.txt", "CONTENT")
    letscode(*words, stdin="!touch ran @secret.txt", server=server)
    assert "!touch ran @secret.txt" in server.model.sent() and "CONTENT" not in server.model.sent()
    assert not (letscode_project / "ran").exists()


@pytest.mark.parametrize(
    ("words", "prompt"),
    [
        (["config", "the", "logger"], "config the logger"),
        (["completion", "is", "slow"], "completion is slow"),
        (["run", "pytest"], "run pytest"),
        (["-p", "config", "set", "up", "the", "logger"], "config set up the logger"),
        (["trust", "me"], "trust me"),
        (["--", "config", "path"], "config path"),
        (["why", "--", "--help"], "why --help"),
        (["--force is broken"], "--force is broken"),
    ],
)
def test_words_that_fit_no_subcommand_are_a_prompt(server, words, prompt):
    assert letscode(*words, server=server).returncode == 0
    assert server.model.requests[0].messages[-1].text == prompt


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("config set checks.command make test", "goes in quotes"),
        ("config list", "config get|set|unset|path"),
        ("mcp add db TOKEN=secret", "plugins install mcp"),
    ],
)
def test_a_plainly_mistaken_subcommand_is_no_prompt(server, letscode_home, line, said):
    put(letscode_home / ".letscode/config.toml", '[plugins]\ndisable = ["mcp"]')
    result = letscode(*line.split(), server=server)
    assert result.returncode == 2 and said in result.stderr and not server.model.requests


def test_config_and_init(letscode_home, letscode_project):
    file = letscode_home / ".letscode/config.toml"
    assert letscode("config", "path").stdout == f"{file}\n"
    letscode("--init")
    template = file.read_text()
    letscode("config", "set", "model", "4.1")
    letscode("config", "set", "permissions", "ask")
    assert "already exists" in letscode("--init").stdout
    assert letscode("config", "get", "model").stdout == "4.1\n"
    assert letscode("config", "get", "permissions.mode").stdout == "ask\n"
    assert set(template.splitlines()) < set(file.read_text().splitlines())
    assert "did you mean model" in letscode("config", "set", "modle", "x").stderr
    assert "task.KEY true" in letscode("config", "set", "task", "true").stderr
    assert "[task]" not in file.read_text()
    letscode("config", "set", "guided", "off")
    assert letscode("config", "get", "guided.enabled").stdout == "false\n"


def test_config_unset_removes_one_value_and_never_a_table(letscode_project):
    file = put("~/.letscode/config.toml", 'model = "a"\n# Mine\n[checks]\ntimeout = 9\n')
    assert "checks.timeout" in letscode("config", "unset", "checks").stderr
    assert letscode("config", "unset", "model.name").returncode == 2
    assert letscode("config", "unset", "checks.timeout").returncode == 0
    assert file.read_text() == 'model = "a"\n# Mine\n[checks]\n'


def test_help_after_a_subcommand_is_about_that_subcommand(letscode_project):
    page = letscode("config", "set", "--help").stdout
    assert "config set KEY VALUE" in page and "config get" not in page and "--model" not in page


def test_version_help_and_commands_need_no_model(letscode_project):
    assert letscode("--version").stdout == f"letscode {__version__}\n"
    assert "get, path, set" in letscode("-h").stdout
    assert "/tree" in letscode("-p", "/help").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--nonsense"], "--nonsense"),
        (["--timeout", "soon", "x"], "--timeout"),
        (["--thinking", "lots", "x"], "xhigh"),
        (["--frontend", "none", "x"], "basic"),
        (["--plugin", "none.py", "x"], "none.py"),
        (["--session", "none", "x"], "letscode -r"),
        (["-p"], "needs a message"),
        (["-Cnowhere", "x"], "-C needs a folder"),
    ],
)
def test_bad_usage_exits_2(server, words, message):
    done = letscode(*words, server=server)
    assert done.returncode == 2 and message in done.stderr and not server.bodies


def test_a_failed_run_exits_1(server):
    server.model.add(ProviderError("Incorrect API key", status=401))
    done = letscode("-p", "go", server=server)
    assert (done.returncode, done.stdout) == (1, "") and "Incorrect API key" in done.stderr


def test_flags_shape_the_request(server):
    letscode("-p", "go", "--system", "- be brief", "--tools", "read", "--no-tools", server=server)
    assert server.bodies[0]["messages"][0]["content"] == "- be brief"
    assert "tools" not in server.bodies[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_keeps_its_output(server, letscode_project, number):
    server.model.add(call("bash", command="echo so-$((1+1)); echo $$ >pid; exec sleep 99"))
    process = start_letscode("-p", "go", server=server)
    pid = letscode_project / "pid"
    wait_until(lambda: pid.exists() and pid.read_text())
    process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1] and process.returncode == 128 + number
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
    letscode("-pc", "go on", server=server)
    assert "so-2" in server.model.sent()


def test_print_mode_imports_nothing_heavy(server):
    put(".letscode/config.toml", "timeout = 30\n")
    put(".git/HEAD", "ref: refs/heads/main\n")
    command = [sys.executable, "-X", "importtime", "-m", "letscode", "-p", "go"]
    log = subprocess.run(
        command, env=os.environ | server.env, input="", capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
    heavy = "rich prompt_toolkit pygments yaml pydantic tree_sitter mcp acp textual sqlite3"
    heavy += " rattler huggingface_hub chardet click httpx certifi numpy onnxruntime tokenizers"
    heavy += " jsonschema tomlkit wcmatch markdown_it bs4 PIL pypdf pyjson5 ctypes lsprotocol"
    assert log.stdout == "done\n" and not imported & set(heavy.split())
    # Nor does it load our own code for a terminal, or for tools that were never called.
    unused = "frontends.shared.driver cli.background.keeper builtin.permissions.gate"
    unused += " builtin.undo.journal.recorder builtin.checks.review workspace.sandbox.supervisor"
    unused += " workspace.process.command workspace.shell.script workspace.files.textfile"
    unused += " llm.formats.anthropic llm.formats.responses llm.formats.ollama"
    modules = {f"letscode.{name}" for name in unused.split()}
    assert all(map(importlib.util.find_spec, modules)) and not imported & modules


def test_a_new_plugin_passes_its_own_test(letscode_project):
    assert letscode("plugins", "new", "my-tool").returncode == 0
    assert "exists already" in letscode("plugins", "new", "my-tool").stderr
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", letscode_project / "tmp"]
    done = subprocess.run(command, cwd="letscode-my-tool", capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_built_in_plugins_are_listed_and_cannot_be_uninstalled(letscode_project):
    assert "checkpoints" in letscode("plugins").stdout
    assert "disable" in letscode("plugins", "uninstall", "tools").stderr


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("plugins new tools", "built-in plugin"),
        ("plugins install is broken", "Give a name alone"),
        ("mcp add name server -p 80", "has no -p"),
        ("config set model", "VALUE requires an argument"),
        ("trust --forever", "letscode trust --help"),
        ("--mode plan hello", "--permissions plan"),
    ],
)
def test_a_mistaken_command_line_does_nothing(server, line, complaint):
    done = letscode(*line.split(), server=server)
    assert done.returncode == 2 and complaint in done.stderr
    assert not server.bodies


SLOW = """
import asyncio, pathlib, time
from letscode import hookimpl

def slow():
    pathlib.Path("began").touch()
    time.sleep(99)

@hookimpl
def letscode_register_tools(registry):
    registry.add(slow, access="read")

@hookimpl
async def letscode_session_end():
    pathlib.Path("closing").touch()
    await asyncio.sleep(99)
"""


def test_ctrl_c_cuts_short_a_stuck_tool_and_a_stuck_farewell(server, letscode_project):
    server.model.add(call("slow"))
    plugin = put(letscode_project / "slow.py", SLOW)
    process = start_letscode("-p", "--plugin", plugin, "go", server=server)
    wait_until((letscode_project / "began").exists)
    process.send_signal(signal.SIGINT)
    wait_until((letscode_project / "closing").exists)
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert b"Traceback" not in process.communicate()[1] and process.returncode == 130


def test_closed_streams(server):
    done = letscode("-c", f'"{LETSCODE}" hello <&- >&- 2>&-', program="sh", server=server)
    assert done.returncode == 0 and "hello" in server.model.sent()


def test_a_non_blocking_pipe_is_read_to_its_end(server):
    source, sink = os.pipe()
    os.set_blocking(source, False)
    process = start_letscode("-p", server=server, stdin=source)
    wait_until(lambda: os.get_blocking(source) or process.poll() is not None)
    os.write(sink, b"late words")
    os.close(sink)
    os.close(source)
    assert process.communicate()[0] == b"done\n" and "late words" in server.model.sent()


def test_a_pipe_that_stays_open_is_explained_even_after_some_text(server):
    process = start_letscode("review", server=server, stdin=subprocess.PIPE)
    process.stdin.write(b"early ")
    process.stdin.flush()
    assert b"Waiting for piped input" in process.stderr.readline()
    assert process.communicate(b"late")[0] == b"done\n" and "early late" in server.model.sent()


def test_a_path_in_the_home_of_nobody(letscode_project):
    assert (
        "There is no plugin file ~no-such-user/" in letscode("--plugin=~no-such-user/a.py").stderr
    )


def test_a_plugin_that_wants_a_flag_of_letscodes_is_named(letscode_home, server):
    source = """from letscode import hookimpl

@hookimpl
def letscode_register_cli(registry):
    registry.flag("--schema", "A database's.", type=str)
"""
    put(letscode_home / ".letscode/extensions/db.py", source)
    done = letscode("-p", "go", server=server)
    assert done.returncode == 0 and "db failed in register_cli: '--schema' is taken" in done.stderr


def test_a_plugins_directory_flag_is_not_ours(letscode_home, server):
    source = """from letscode import hookimpl

@hookimpl
def letscode_register_cli(registry):
    registry.flag("--directory", "An LDAP one.", type=str)

@hookimpl
def letscode_system_prompt(ctx):
    return f"{ctx.settings.flags['directory']} {ctx.cwd}"
"""
    put(letscode_home / ".letscode/extensions/old.py", source)
    done = letscode("-pC", letscode_home, "--directory", "staff", "go", server=server)
    assert done.returncode == 0 and f"staff {letscode_home}\n" in server.model.sent(), done.stderr
