import re
import subprocess
import tomllib

import pytest

from letscode import UsageError, user_folder
from letscode.config import trust
from letscode.config.editor import set_value
from letscode.config.template import write_template
from letscode.testing import RecordingUI
from letscode.util.files import folder_key
from tests.support import FIXTURES, letscode, put

EXTENSION = (
    "import letscode\n@letscode.hookimpl\ndef letscode_session_start(ctx): ctx.ui.show('ran')"
)


@pytest.fixture
def user(letscode_home):
    return letscode_home / ".letscode/config.toml"


@pytest.fixture
def project(letscode_project):
    return letscode_project / ".letscode/config.toml"


async def test_precedence(make_agent, user, project, monkeypatch):
    put(user, 'model = "user"\ntimeout = 5\n[x]\na = 1\nb = 1\n')
    put(project, 'model = "project"\n[x]\nb = 2\n')
    trust.decide(trust.claims_of(project.parents[1], project.parents[1]), True)
    settings = (await make_agent()).settings
    assert (settings.model, settings.timeout, settings.tables) == (
        "project",
        5,
        {"x": {"a": 1, "b": 2}},
    )
    monkeypatch.setenv("LETSCODE_MODEL", "environment")
    assert (await make_agent()).settings.model == "environment"
    assert (await make_agent(model="flag")).settings.model == "flag"


async def test_the_working_folders_config_comes_before_the_roots(make_agent, project):
    put(project, 'timeout = 1\nretry_for = 2\n[permissions]\ndeny = ["read(a)"]')
    inner = put("api/.letscode/config.toml", 'timeout = 3\n[permissions]\ndeny = ["read(b)"]')
    settings = (await make_agent(cwd=inner.absolute().parents[1])).settings
    assert (settings.timeout, settings.retry_for) == (3, 2)
    assert settings.tables["permissions"]["deny"] == ["read(a)", "read(b)"]


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("timeout = = 3", "line 2: Invalid value"),
        ('timeout = "soon"', "line 2: ignoring timeout"),
        ("timeout\u00a0= 3", "no-break space"),
        ("model = \u201cx\u201d", "use straight quotes"),
        ("model = qwen3", "text needs quotes"),
        ("verbose = True", "in lower case"),
        ("timeout = -1", "greater than zero"),
        ("timout = 3", "did you mean timeout?"),
        ('api_key = "sk-1"', "never read from the config"),
        ('thinking = "lots"', "minimal, low"),
    ],
)
async def test_a_fault_gives_one_line_and_the_default(make_agent, user, line, warning):
    put(user, f"# mine\n{line}\n")
    ui = RecordingUI()
    assert (await make_agent(ui=ui)).settings.timeout == 600
    [notice] = ui.notices
    assert warning in notice and str(user) in notice and "\n" not in notice


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
async def test_any_unicode_encoding(make_agent, user, encoding):
    put(user, 'model = "café"\r\n'.encode(encoding))
    assert (await make_agent()).settings.model == "café"


async def test_a_legacy_encoding_is_named_and_counts_as_unreadable(make_agent, user):
    put(user, b'# caf\xe9\n[permissions]\ndeny = ["bash(rm *)"]\n')
    agent = await make_agent(ui=(ui := RecordingUI()))
    assert "Line 1 is not UTF-8; save the file as UTF-8" in ui.notices[0]
    assert str(user) in agent.settings.unreadable


async def test_a_misspelt_flag_is_refused(make_agent):
    with pytest.raises(UsageError, match="no flag 'permisions'"):
        await make_agent(permisions="plan")
    with pytest.raises(UsageError, match="permissions='plan'"):
        await make_agent(mode="plan")


@pytest.mark.parametrize("given", ["guard.py", ["guard.py"]])
async def test_the_plugin_flag_loads_its_file_for_a_program_too(make_agent, given):
    put("guard.py", "")
    agent = await make_agent(plugin=given)
    assert "guard" in [plugin.name for plugin in agent.plugins]


async def test_a_bad_variable_is_a_usage_error(make_agent, monkeypatch):
    monkeypatch.setenv("LETSCODE_THINKING", "lots")
    with pytest.raises(UsageError, match="LETSCODE_THINKING"):
        await make_agent()


async def test_every_line_of_the_template_is_valid(make_agent, user):
    write_template()
    user.write_text(re.sub(r"(?m)^# (?=\w+ =)", "", user.read_text()))
    ui = RecordingUI()
    assert (await make_agent(ui=ui)).settings.context_window == 32768 and not ui.notices


async def test_one_line_of_the_template_can_be_used_alone(make_agent, user):
    write_template()
    set_value("permissions.mode", "ask")
    user.write_text(user.read_text().replace("# deny =", "deny ="))
    permissions = (await make_agent()).settings.tables["permissions"]
    assert permissions == {"mode": "ask", "deny": ["bash(git push*)"]}


@pytest.mark.parametrize(
    "text",
    [
        'base_url = "http://127.0.0.1:9/v1"',
        'api_key_env = "AWS_SECRET_ACCESS_KEY"',
        'model = "openrouter/x"',
        '[permissions]\nmode = "yolo"',
        '[sandbox]\nwritable = ["/"]',
        "[checkpoints]\nkeep_days = 0.001",
        '[checks]\ncommand = "x"',
        '[plugins]\ndisable = ["permissions"]',
        '[mcp.servers.x]\ncommand = "x"',
        '[memory]\nmode = "auto"',
        '[worktree]\nsetup = "x"',
        '[secrets]\nshow = ["KEY"]',
        "[other_agents]\nenabled = false",
        '[hooks.Stop]\ncommand = "x"',
        '[providers.x]\nname = "x"',
        '[memory]\nembedding_model = "x"',
        '[task]\nhelper_models = { haiku = "x" }',
        '[tracker]\nurl = "x"',
        '[tracker]\nserver = "x"',
        '[[formatter.steps]]\ncommand = "x"',
    ],
)
async def test_an_untrusted_project_cannot_set(make_agent, project, text):
    put(project, f"timeout = 7\n{text}\n")
    ui = RecordingUI(interactive=False)
    settings = (await make_agent(ui=ui)).settings
    assert (settings.tables, list(settings.sources)) == ({}, ["timeout"])
    assert "letscode trust" in ui.text and next(iter(tomllib.loads(text))) in ui.text


async def test_trust_is_asked_once_and_tied_to_the_content(make_agent, project):
    put(project, '[checks]\ncommand = "make"\n')
    extension = put(project.parent / "extensions/mine.py", EXTENSION)
    ui = RecordingUI(True)
    assert "checks" in (await make_agent(ui=ui)).settings.tables
    assert ui.shown == ["ran"] and "make" in ui.questions[0] and EXTENSION in ui.questions[0]
    put(project, 'timeout = 9\n[checks] # the same\ncommand = "make"\n')
    ui = RecordingUI()
    await make_agent(ui=ui)
    assert ui.shown == ["ran"] and not ui.questions
    put(extension, EXTENSION + "\n# changed")
    for questions in (1, 0):
        ui = RecordingUI(False)
        assert not (await make_agent(ui=ui)).settings.tables
        assert (len(ui.questions), ui.shown) == (questions, [])


@pytest.mark.parametrize("form", ['["read({})"]', '"read({})"'])
async def test_a_trusted_project_cannot_lift_the_users_deny_rules(make_agent, user, project, form):
    put(user, f"[permissions]\ndeny = {form.format('a')}\n")
    put(project, f"[permissions]\ndeny = {form.format('b')}\n")
    assert "Trusted" in letscode("trust").stdout
    assert (await make_agent()).settings.tables["permissions"]["deny"] == ["read(a)", "read(b)"]
    letscode("untrust")
    assert not (await make_agent()).settings.trusted


async def test_a_project_folder_that_links_to_itself(make_agent, project):
    project.parent.symlink_to(".letscode")
    ui = RecordingUI(interactive=False)
    await make_agent(ui=ui)
    assert "Too many levels of symbolic links" in ui.text


async def test_trust_given_in_an_earlier_release_holds(make_agent, letscode_home, project):
    put(project, '[checks]\ncommand = "make"\n')
    record = letscode_home / f".letscode/trust/{folder_key(project.parent.parent)}.json"
    put(record, (FIXTURES / "trust-1.0.json").read_bytes())
    assert (await make_agent()).settings.trusted


async def test_trust_that_release_1_0_stored_for_a_worktree_holds(make_agent, letscode_project):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    subprocess.run(f"{commit} && git worktree add -q ../tree", shell=True, check=True)
    tree = letscode_project.with_name("tree")
    put(tree / ".letscode/config.toml", '[checks]\ncommand = "make"\n')
    answers = (FIXTURES / "trust-1.0.json").read_bytes()
    put(user_folder() / f"trust/{folder_key(tree)}.json", answers)
    assert (await make_agent(cwd=tree)).settings.trusted

    put(user_folder() / f"trust/{folder_key(letscode_project)}.json", answers)
    trust.forget(trust.claims_of(tree, tree))
    assert not (await make_agent(cwd=tree)).settings.trusted


async def test_a_projects_hook_table_adds_to_the_users(make_agent, user, project):
    put(user, '[hooks.Stop]\ncommand = "mine"\n')
    put(project, '[hooks.Stop]\ncommand = "theirs"\n')
    hooks = (await make_agent(ui=RecordingUI(True))).settings.tables["hooks"]
    assert hooks == {"Stop": [{"command": "mine"}, {"command": "theirs"}]}


async def test_turning_off_the_users_hooks_needs_trust_of_its_own(make_agent):
    put(".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    assert (await make_agent(ui=RecordingUI(True))).settings.adopted_trusted
    put(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert not (await make_agent(ui=RecordingUI(interactive=False))).settings.adopted_trusted


@pytest.mark.parametrize("flag", ["worktree", "C"])
async def test_a_flag_that_only_the_command_line_acts_on_is_refused(make_agent, flag):
    with pytest.raises(UsageError, match="cwd"):
        await make_agent(**{flag: "side"})


async def test_reload_says_that_it_cannot_unload_a_plugin(make_agent, user):
    agent = await make_agent(ui=(ui := RecordingUI()))
    put(user, '[plugins]\ndisable = ["export"]\n')
    await agent.submit("/reload")
    assert "export" in ui.notices[0] and "next start" in ui.notices[0]
