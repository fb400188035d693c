import asyncio
import base64
import json
import logging
import random
import re
from pathlib import Path

import pytest

from letscode import ToolExecutionUpdate, hookimpl, to_json
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import git, put

KEY = "dummy_4eC39HqLyjWDarjtT1zdp7dc"
OTHER = "Zq8vN2xLk5Rw7Tb3Yh6Jm9Pd"
DOTENV = f"DEBUG=true\nPORT=3000\nSTRIPE_KEY={KEY}\n"
PEM_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"]
PEM = "\n".join(["-----BEGIN PRIVATE KEY-----", *PEM_LINES, "-----END PRIVATE KEY-----"])


class Run:
    """An agent whose requests, events and session are searched for a secret."""

    def __init__(self, make_agent):
        self._make_agent, self.events = make_agent, []

    async def start(self, **flags):
        self.model, self.ui = ScriptedModel(), RecordingUI()
        self.agent = await self._make_agent(self.model, ui=self.ui, **flags)
        self.agent.subscribe(self.events.append)
        return self

    async def do(self, tool, **arguments):
        self.model.add(call(tool, **arguments), "done")
        run = await self.agent.prompt("go")
        return next(m for m in run.messages if getattr(m, "tool_call_id", None)).text

    def leaks(self, *secrets):
        requests = self.model.requests + self.model.side_requests
        sent = [(request.system, request.messages) for request in requests]
        seen = to_json([sent, self.events]).decode() + self.agent.session.path.read_text()
        return [secret for secret in secrets if secret in seen]


@pytest.fixture
async def run(make_agent):
    put(".env", DOTENV)
    return await Run(make_agent).start()


async def test_the_dummies_of_tests_are_shown_and_a_real_key_beside_them_is_not(run):
    put(".env.test", f"JWT_SECRET=test-secret-123\nTOKEN=not-a-real-token\nKEY=test_{OTHER}\n")
    shown = await run.do("read", path=".env.test")
    assert "test-secret-123" in shown and "not-a-real-token" in shown and OTHER not in shown


async def test_the_files_of_secrets_are_checked_once_for_a_result(run):
    put("notes.txt", "A line of notes.\n")
    texts, look = [], run.agent.masks.finder
    run.agent.masks.finder = lambda text, *rest: (texts.append(text), look(text, *rest))
    await run.do("read", path="notes.txt")
    assert sum("A line of notes." in text for text in texts) == 1


async def test_a_shells_variables_and_aliases_and_a_comments_words_are_no_secrets(run):
    lines = [
        "alias pin='pip install --upgrade'",
        f"alias deploy='API_TOKEN={OTHER} make'",
        'login() { local token=$1 password="$password"; curl -d "a=b&secret=$client_secret" x; }',
        "export DB_PASSWORD='$uperlative' URL='redis://me:$ecretive@db'",
    ]
    put("~/.bashrc", "\n".join(lines))
    put(".env", "# Set DEBUG=1 or AUTH=disabled, and restart.\n")
    source = "pip install --upgrade\ntoken=$1\nlogin($password, $client_secret, disabled, 1);"
    put("a.txt", f"{source}\n{OTHER} $uperlative $ecretive")
    shown = await run.do("bash", command="cat a.txt")
    assert shown == f"{source}\n[secret:API_TOKEN] [secret:DB_PASSWORD] [secret:URL]"


def commit_and_remove(name, content):
    put(name, content)
    git("add", "-f", name), git("commit", "-qm", "Add it")
    git("rm", "-q", name), git("commit", "-qm", "Remove it")


@pytest.mark.parametrize(
    "command", ["git log -p | grep TOKEN", "git show HEAD~:deploy/.env.live", "git diff HEAD~ HEAD"]
)
async def test_a_secret_that_only_gits_history_holds_is_masked(run, command):
    git("init", "-q"), git("commit", "-qm", "First", "--allow-empty")
    await run.do("bash", command="git status")
    commit_and_remove("deploy/.env.live", f"A_TOKEN={OTHER}\n")
    assert "A_TOKEN=[secret:A_TOKEN]" in await run.do("bash", command=command)
    assert not run.leaks(OTHER)


@pytest.mark.parametrize(
    ("lack", "command"),
    [
        ("--depth=1", "cd inner && git fetch --unshallow && git log -p"),
        ("--filter=blob:none", "git -C inner log -p"),
    ],
)
async def test_what_an_inner_checkout_fetches_of_its_history_is_masked(
    run, lack, command, tmp_path
):
    git("init", "-q"), git("config", "uploadpack.allowFilter", "true")
    commit_and_remove(".env.live", f"A_TOKEN={OTHER}\n")
    origin = Path(".git").rename(tmp_path / "origin.git")
    git("clone", "-q", lack, origin.as_uri(), "inner")
    assert "A_TOKEN=[secret:A_TOKEN]" in await run.do("bash", command=command)


async def test_a_secret_in_an_old_stash_is_masked_in_the_users_own_command(run):
    git("init", "-q"), git("commit", "-qm", "First", "--allow-empty")
    for name, content in [(".npmrc", f"_authToken={OTHER}\n"), ("notes.txt", "")]:
        put(name, content), git("stash", "-qu", "--", name)
    await run.agent.submit("!git show stash@{1}^3")
    await run.agent.prompt("go")
    assert "_authToken=[secret:" in run.model.sent() and OTHER not in run.model.sent()


async def test_a_search_shows_the_name_and_programs_get_the_value(run):
    shown = await run.do("bash", command="grep -r = .env; . ./.env; echo ${#STRIPE_KEY}")
    assert shown == f"DEBUG=true\nPORT=3000\nSTRIPE_KEY=[secret:STRIPE_KEY]\n{len(KEY)}"
    assert not run.leaks(KEY) and not run.ui.questions


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f'export A_TOKEN="{OTHER}" # live', 'export A_TOKEN="[secret:A_TOKEN]" # live'),
        (f"# OLD_TOKEN = '{OTHER}'", "# OLD_TOKEN = '[secret:OLD_TOKEN]'"),
        (f"MAILGUN={OTHER}", "MAILGUN=[secret:MAILGUN]"),
        (f"# spare one {OTHER}", "# spare one [secret:VALUE]"),
        (f"A=1 # or {OTHER}", "A=1 # or [secret:VALUE]"),
        ("DB_PASSWORD=swordfish", "DB_PASSWORD=[secret:DB_PASSWORD]"),
        ("DB_PASS=p#ss w0rd!", "DB_PASS=[secret:DB_PASS]"),
        (r'A_SECRET="a\"b$c9-long"', 'A_SECRET="[secret:A_SECRET]"'),
        ("DB=postgres://app:s3cr%40tpw@db/app", "DB=postgres://app:[secret:DB]@db/app"),
        ("DB=mysql://app:tiger@db/app", "DB=mysql://app:[secret:DB]@db/app"),
        ("DB=Server=db;Password=Tr0ub4dor;", "DB=Server=db;Password=[secret:DB];"),
        (f"HOOK=https://chat.example/in/{OTHER}", "HOOK=https://chat.example/in/[secret:HOOK]"),
        ("AWS_SECRET=/alrXUtnFEMI/K7MDENG/bPx9fiCY", "AWS_SECRET=[secret:AWS_SECRET]"),
        *(
            (line, line)
            for line in (
                "DB_PASSWORD=postgres",
                "DB=postgres://postgres:postgres@localhost:5432/app",
                "API_KEY=your-api-key-here",
                "API_KEY=${OTHER_KEY}",
                "API_KEY=",
                "SSH_KEY=~/.ssh/deploy_2024",
                "GOOGLE_APPLICATION_CREDENTIALS=config/service-account.json",
                "TOKEN_URL=https://login.example/oauth2/token",
                "MAX_TOKENS=100000",
                "SORT_KEY=created_at",
                "LLM=claude-3-5-sonnet-20241022",
                "GIT_SHA=3f9a1c2b7d4e5f60718293a4b5c6d7e8f9012345",
                "HANDLER=com.example.OAuth2AuthenticationSuccessHandler",
            )
        ),
    ],
)
async def test_what_is_a_secret_in_a_dotenv_file(run, line, shown, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # It holds the line too.
    put(".env", f"{line}\n")
    assert await run.do("read", path=".env") == f"1\t{shown}"


async def test_a_password_that_is_a_word_stays_in_source_code(run):
    put(".env", "DB_PASSWORD=swordfish\nJWT_SECRET=development-4f9a77c1\n")
    put("auth.env.tsx", "const token = tokenFromHeader(request)\n")
    assert "tokenFromHeader" in await run.do("read", path="auth.env.tsx")
    put("fish.py", "swordfish = 1\nmode = development\n")
    assert await run.do("bash", command="cat fish.py") == "swordfish = 1\nmode = development"


async def test_variables_and_registry_logins(make_agent, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", KEY)
    monkeypatch.setenv("BUILD_ID", "9f8e7d6c5b4a39281706f5e4")
    put("~/.npmrc", f"//registry.example/:_authToken={OTHER}\n")
    put("~/.netrc", "machine a.example login me password n3trc-pass\n")
    run = await Run(make_agent).start()
    shown = await run.do("bash", command="echo $GITHUB_TOKEN $BUILD_ID; cat ~/.n*rc")
    assert shown.splitlines() == [
        "[secret:GITHUB_TOKEN] 9f8e7d6c5b4a39281706f5e4",
        "machine a.example login me password [secret:PASSWORD]",
        "//registry.example/:_authToken=[secret:_authToken]",
    ]


async def test_a_token_in_gits_config_is_masked_and_a_branch_is_not(run):
    branch = "renovate/deps-3f9a1c2b7d4e5f60"
    with Path(".git/config").open("a") as config:
        config.write(f'[remote "origin"]\nurl = https://{OTHER}@git.example/a.git\n')
        config.write(f'[branch "{branch}"]\nmerge = refs/heads/{branch}\n')
    shown = await run.do("bash", command="git config -l")
    assert "https://[secret:url]@git.example" in shown and f"refs/heads/{branch}" in shown


@pytest.mark.parametrize("indent", [None, 2])
async def test_the_tokens_of_mcp_servers_are_masked(run, indent):
    server = {"url": "https://tracker.example/mcp", "headers": {"Authorization": f"Bearer {KEY}"}}
    put(".mcp.json", json.dumps({"mcpServers": {"tracker": server}}, indent=indent))
    put("~/.letscode/config.toml", f'[mcp.servers.ci]\nargs = ["--token", "{OTHER}"]\n')
    shown = await run.do("bash", command="cat .mcp.json ~/.letscode/config.toml")
    assert "https://tracker.example/mcp" in shown and "--token" in shown
    assert not run.leaks(KEY, OTHER)


async def test_a_dotenv_file_in_a_legacy_encoding(run):
    Path(".env").write_bytes("# Zugänge für die Prüfung\nDB_PASS=größe-77-x\n".encode("cp1252"))
    shown = await run.do("read", path=".env") + await run.do("bash", command="cat .env")
    assert shown.count("DB_PASS=[secret:DB_PASS") == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", f'SIGNING="{PEM}"\n'),
        (".env", f"SIGNING={json.dumps(PEM)}\n"),
        (".env", f"SIGNING={PEM}\n"),
        ("certs/server.key", PEM),
        ("deploy/id_ed25519", PEM),
    ],
)
async def test_values_of_several_lines(run, name, content):
    put(name, content)
    assert "[secret:" in await run.do("bash", command="grep -rn '' . --exclude-dir=.git")
    assert not run.leaks(*PEM_LINES)


@pytest.mark.parametrize("folder", [".", "services/api/deep"])
async def test_a_value_that_a_command_has_just_made(run, folder):
    await run.do("bash", command="true")
    made = f"mkdir -p {folder}; cd {folder}; echo NEW_TOKEN=k$RANDOM-$RANDOM-$$-x > .env.local"
    assert await run.do("bash", command=f"{made}; cat .env.l*") == "NEW_TOKEN=[secret:NEW_TOKEN]"


@pytest.mark.parametrize(("flags", "folders"), [({}, 5_100), ({"yolo": True}, 400)])
async def test_no_folder_of_a_large_project_is_too_far(make_agent, flags, folders):
    for number in range(folders):
        Path(f"a{number}").mkdir()
    put("z/old/.env", DOTENV)
    Path("z/new").mkdir()
    run = await Run(make_agent).start(**flags)
    made = "cd z/new; echo NEW_TOKEN=k$RANDOM-$RANDOM-$$-x > .env.local; cat ../*/.e*"
    shown = await run.do("bash", command=made)
    assert "=[secret:NEW_TOKEN]" in shown and "=[secret:STRIPE_KEY]" in shown


@pytest.mark.parametrize("tool", ["read", "bash"])
async def test_a_private_key_in_a_file_of_any_name(run, tool):
    line = base64.b64encode(random.Random(1).randbytes(48)).decode()
    put("account.json", json.dumps({"key": PEM.replace(PEM_LINES[0], line), "id": 7}))
    arguments = {"read": {"path": "account.json"}, "bash": {"command": "grep -r id.: ."}}
    assert '"id": 7' in await run.do(tool, **arguments[tool]) and not run.leaks(line)


@pytest.mark.parametrize("mode", ["plan", "yolo"])
async def test_each_kind_of_file_that_the_manual_names(make_agent, mode):
    forms = {
        **dict.fromkeys((".env.prod", "a/b.env", "a/.dev.vars", "~/.env"), "API_TOKEN={}"),
        "a/.envrc": "export API_TOKEN='{}'",
        "~/.pgpass": "db:5432:*:me:{}",
        "~/.pypirc": "[index]\nusername = __token__\npassword = {}",
        "~/.yarnrc.yml": 'npmAuthToken: "{}"',
        "~/.cargo/credentials.toml": '[registry]\ntoken = "{}"',
        "~/.gem/credentials": "---\n:rubygems_api_key: {}",
        "~/.m2/settings.xml": "<server><password>{}</password></server>",
        "~/.config/pip/pip.conf": "[global]\nindex-url = https://me:{}@index.test/simple",
        "~/.config/composer/auth.json": '{{"github-oauth": {{"forge.test": "{}"}}}}',
        "~/.gitconfig": '[url "https://me:{}@forge.test/"]\ninsteadOf = https://forge.test/',
    }
    values = {name: f"{n}x{OTHER}"[:-1] + "abcdefghijklmn"[n] for n, name in enumerate(forms)}
    for name, form in forms.items():
        put(name, form.format(values[name]) + "\n")
    put("server.log", "\n".join(values.values()))
    run = await Run(make_agent).start(permissions=mode)
    run.ui.interactive = False
    await run.do("read", path="server.log")
    assert not [name for name, value in values.items() if run.leaks(value)]


async def test_every_one_of_many_key_files(run):
    chance = random.Random(1)
    lines = [base64.b64encode(chance.randbytes(48)).decode() for _ in range(40 * 10)]
    for n in range(40):
        put(f"keys/{n}.pem", PEM.replace("\n".join(PEM_LINES), "\n".join(lines[n::40])))
    shown = await run.do("bash", command="grep -rh . keys; cut -c 1-30 k*/9.*; cat .env")
    assert not run.leaks(KEY, *(line[:30] for line in lines)) and "PORT=3000" in shown


async def test_a_folder_that_was_added_to_the_project(run):
    put("../lib/deep/.env", f"LIB_TOKEN={OTHER}\n")
    await run.do("bash", command="true")
    await run.agent.submit("/add-dir ../lib")
    assert await run.do("bash", command="cat ../lib/*/.e*") == "LIB_TOKEN=[secret:LIB_TOKEN]"


async def test_files_in_subfolders_and_in_other_projects(run):
    put("apps/web/.env.production", f"WEB_TOKEN={OTHER}\n")
    put("server.log", f"sent {OTHER}\n")
    put("../other/.env", "THEIR_TOKEN=8d7f6g5h4j3k2l1\n")
    assert await run.do("read", path="server.log") == "1\tsent [secret:WEB_TOKEN]"
    assert "THEIR_TOKEN=[secret:THEIR_TOKEN]" in await run.do("bash", command="grep -r = ../other")


async def test_a_value_that_is_cut_in_two_or_comes_in_pieces(run):
    put("long.txt", "x" * 1985 + KEY + "\n")
    await run.do("read", path="long.txt")
    await run.do("bash", command="cut -c 1-2000 long.txt; cut -c 2001- long.txt")
    pieces = ". ./.env; printf ${STRIPE_KEY:0:8}; sleep 0.12; echo ${STRIPE_KEY:8}"
    assert await run.do("bash", command=pieces) == "[secret:STRIPE_KEY]"
    assert not run.leaks(KEY[:8], KEY[-12:])


async def test_the_log_of_a_long_output(run):
    shown = await run.do("bash", command="seq 20000; cat .env; seq 20000")
    log = Path(re.search(r"whole output is in (\S+)\]", shown)[1]).read_text()
    assert "STRIPE_KEY=[secret:STRIPE_KEY]" in log


async def test_the_last_output_of_a_cancelled_call(run):
    run.agent.subscribe(lambda e: run.agent.abort() if isinstance(e, ToolExecutionUpdate) else None)
    shown = await asyncio.wait_for(run.do("bash", command="cat .env; sleep 99"), 60)
    assert "[secret:STRIPE_KEY]" in shown and not run.leaks(KEY)


async def test_what_the_user_shares_and_what_plugins_ask(run):
    put("AGENTS.md", f"Use {KEY}.\n")
    await run.agent.submit("!cat .env")
    run.model.add("seen", "answered")
    await run.agent.submit(f"Why is {KEY} refused? @.env")
    await run.agent.context_for("test").complete(f"Is {KEY} valid?")
    assert "Use [secret:STRIPE_KEY]." in run.model.requests[0].system
    assert to_json(run.model.requests[0].messages).count(b"[secret:STRIPE_KEY]") == 3
    assert not run.leaks(KEY)


async def test_a_failing_check_a_shell_hook_and_a_helper(make_agent):
    put(".env", DOTENV)
    hook = {"hooks": [{"type": "command", "command": "cat .env >&2; exit 2"}]}
    put("~/.claude/settings.json", json.dumps({"hooks": {"PostToolUse": [hook]}}))
    run = await Run(make_agent).start(check="cat .env; test -e b", tools=["task", "write", "read"])
    run.model.add(call("task", prompt="look"), call("read", path=".env"), "report")
    run.model.add(call("write", path="a", content=""), "done")
    run.model.add(call("write", path="b", content=""), "done")
    assert (await run.agent.prompt("go")).error is None
    assert "[secret:STRIPE_KEY]" in run.model.requests[2].messages[-1].text
    assert not run.leaks(KEY)


async def test_the_debug_log(make_agent, caplog):
    put(".env", DOTENV)
    await Run(make_agent).start(verbose=True)
    logging.getLogger("letscode").warning("refused %s", KEY)
    assert "refused [secret:STRIPE_KEY]" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_edits_and_writes_keep_the_values(run, encoding):
    path = Path(".env")
    path.write_bytes(DOTENV.replace("\n", "\r\n").encode(encoding))
    await run.do("read", path=".env")
    old = "PORT=3000\nSTRIPE_KEY=[secret:STRIPE_KEY]"
    await run.do("edit", path=".env", old_string=old, new_string=old.replace("3000", "4000"))
    assert path.read_text(encoding) == DOTENV.replace("3000", "4000")
    await run.do("write", path=".env", content="STRIPE_KEY=[secret:STRIPE_KEY]\nA=1\n")
    assert path.read_text(encoding) == f"STRIPE_KEY={KEY}\nA=1\n"
    assert not run.leaks(KEY)


async def test_two_values_of_one_name_are_kept_apart(run):
    put(".env.test", f"STRIPE_KEY={OTHER}\n")
    shown = (await run.do("read", path=".env.test")).removeprefix("1\t")
    await run.do("write", path=".env.test", content=f"{shown}\nA=1\n")
    assert Path(".env.test").read_text() == f"STRIPE_KEY={OTHER}\nA=1\n"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("bash", {"command": "echo 'STRIPE_KEY=[secret:STRIPE_KEY]' > .env"}),
        ("write", {"path": "pay.py", "content": "key = '[secret:STRIPE_KEY]'"}),
        ("write", {"path": ".env", "content": "K=[secret:STRIPE_KEY#7]", "overwrite": True}),
    ],
)
async def test_a_mask_is_never_saved_and_a_value_never_spreads(run, tool, arguments):
    assert "only a mask" in await run.do(tool, **arguments)
    assert Path(".env").read_text() == DOTENV and not Path("pay.py").exists()


async def test_a_patch_keeps_a_value_in_its_own_file(run):
    update = "*** Update File: .env\n@@\n-PORT=3000\n+PORT=4000\n STRIPE_KEY=[secret:STRIPE_KEY]\n"
    add = "*** Add File: pay.py\n+key = '[secret:STRIPE_KEY]'\n"
    for body, content in ((update + add, DOTENV), (update, DOTENV.replace("3000", "4000"))):
        command = f"apply_patch <<'EOF'\n*** Begin Patch\n{body}*** End Patch\nEOF"
        await run.do("bash", command=command)
        assert Path(".env").read_text() == content and not Path("pay.py").exists()


async def test_masks_of_a_resumed_session_and_undo(run, make_agent):
    await run.do("read", path=".env")
    await run.agent.close()
    later = await Run(make_agent).start(continue_session=True)
    await later.do("write", path=".env", content="STRIPE_KEY=[secret:STRIPE_KEY]\n")
    assert Path(".env").read_text() == f"STRIPE_KEY={KEY}\n"
    later.ui.answers.append(True)
    await later.agent.submit("/undo")
    assert Path(".env").read_text() == DOTENV and not later.leaks(KEY)


async def test_the_ending_of_a_job(run):
    await run.do("bash", command="(until test -e go; do sleep 0.01; done; cat .env) &")
    [job] = run.agent.env.jobs()
    Path("go").touch()
    assert "[secret:STRIPE_KEY]" in await run.do("bash", job=job.id)
    assert KEY not in job.log.read_text() and not run.leaks(KEY)


async def test_an_untrusted_project_cannot_unmask(make_agent):
    put(".env", DOTENV)
    put(".letscode/config.toml", '[secrets]\nshow = ["STRIPE_KEY"]\n')
    model = ScriptedModel(call("read", path=".env"))
    await (await make_agent(model, ui=RecordingUI(interactive=False))).prompt("go")
    assert "[secret:STRIPE_KEY]" in model.result()


async def test_the_diff_in_a_question_is_masked(make_agent):
    put(".env", DOTENV)
    run = await Run(make_agent).start(permissions="ask")
    details = []

    async def select(question, options, detail="", format="text"):
        details.append(detail)
        return "y"

    run.ui.select = select
    await run.do("edit", path=".env", old_string="3000", new_string="4000")
    assert "+PORT=4000\n STRIPE_KEY=[secret:STRIPE_KEY]" in details[0]


async def test_the_config_and_plugins_can_name_secrets(make_agent):
    class Vault:
        @hookimpl
        def letscode_session_start(self, ctx):
            ctx.agent.masks.add("VAULT", "open sesame")

    put(".env", f"{DOTENV}CUSTOMER=Quillfeather\nSAID=open sesame\n")
    put("~/.letscode/config.toml", '[secrets]\nmask = ["CUSTOMER"]\nshow = ["STRIPE_KEY"]\n')
    run = await Run(make_agent).start(plugins=[Vault()])
    shown = await run.do("bash", command="cat .env")
    assert shown == f"{DOTENV}CUSTOMER=[secret:CUSTOMER]\nSAID=[secret:VAULT]"


async def test_without_masks_a_dotenv_file_is_asked_about(make_agent):
    put(".env", DOTENV)
    put("~/.letscode/config.toml", '[plugins]\ndisable = ["secrets"]\n')
    run = await Run(make_agent).start()
    run.ui.answers.append(None)
    assert "refused" in await run.do("read", path=".env")
