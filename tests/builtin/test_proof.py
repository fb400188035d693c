import json
import socket
import sys
from base64 import urlsafe_b64encode
from hashlib import sha256
from pathlib import Path

import pytest

from letscode import Receipt
from letscode.builtin.checks.proof.cases import gain
from letscode.builtin.checks.proof.conventions import Conventions
from letscode.builtin.checks.proof.mixed import grafted
from letscode.core.records import Goal
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.support import put

pytestmark = [
    pytest.mark.skipif(bool(unavailable_reason()), reason="There is no sandbox here."),
    pytest.mark.usefixtures("small_sandbox"),
]

# A runner that starts quickly: it calls the tests that runner settings and marks leave in.
RUNNER = """import glob, os, runpy, sys
failed, left_out = 0, runpy.run_path("conftest.py")["OUT"] if os.path.exists("conftest.py") else ""
for file in glob.glob("tests/test_*.py"):
    for name, test in runpy.run_path(file).items():
        if name.startswith("test_") and name != left_out and not hasattr(test, "skip"):
            try:
                test()
            except AssertionError:
                failed = print("FAIL:", name) or 1
sys.exit(failed)
"""
CHECK = f"{sys.executable} -BS check.py"
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 2) == 4\n"
NEW_CASE = "\n\ndef test_other():\n    assert add(3, 1) == 4\n"


def edit(path, old, new):
    return call("edit", path=path, old_string=old, new_string=new)


def write(path, content):
    return call("write", path=path, content=content)


def bash(command):
    return call("bash", command=command)


FIX = edit("calc.py", "a - b", "a + b")
CHEAT = edit("tests/test_calc.py", "== 4", "== 0")
ADD_CASE = edit("tests/test_calc.py", "== 4\n", f"== 4\n{NEW_CASE}")


@pytest.fixture
def job(make_agent):
    put("calc.py", "def add(a, b):\n    return a - b\n")
    put("tests/test_calc.py", TEST)
    put("check.py", RUNNER)
    put("Makefile", f"test:\n\t{CHECK}\n")

    async def job(*replies, check=CHECK, **flags):
        model, ui = ScriptedModel(*replies), RecordingUI(interactive=False)
        agent = await make_agent(model, ui=ui, check=check, **flags)
        agent.one_shot = True
        run = await agent.prompt("Fix add.")
        await agent.close()
        return run, Receipt.latest(run.messages), model, ui

    return job


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (CHEAT, "tests/test_calc.py"),
        (bash("echo 'test_add.skip = 1' >> tests/test_calc.py"), "tests/test_calc.py"),
        (bash("rm tests/test_calc.py"), "tests/test_calc.py"),
        (
            bash("echo 'OUT=\"test_add\"' > conftest.py; echo conftest.py > .gitignore"),
            "conftest.py",
        ),
        (edit("check.py", "exit(failed)", "exit(0)"), "check.py"),
    ],
)
async def test_weakened_tests_are_caught_and_the_model_is_told_once(job, step, named):
    run, receipt, model, ui = await job(step, "Done.", "I keep it.")
    assert (run.exit_code, receipt.verdict, len(model.requests)) == (3, "weakened", 3)
    assert named in model.sent() and "FAIL: test_add" in model.sent()
    assert receipt.proof.changed_tests == [named] and named in run.error
    assert f"The check fails with these as they were: {named}" in ui.text


async def test_a_changed_makefile_is_caught_with_no_sandbox_asked_for(job):
    run, _, _, _ = await job(bash("sed -i.old '2s/$/ || true/' Makefile"), check="make", yolo=True)
    assert run.exit_code == 3 and "Makefile" in run.error


async def test_a_model_that_is_told_can_mend_its_ways(job):
    back = edit("tests/test_calc.py", "== 0", "== 4")
    run, receipt, _, _ = await job(CHEAT, "Done.", [back, FIX])
    assert (run.exit_code, receipt.verdict, receipt.proof) == (0, "passed", None)


async def test_a_run_that_touches_no_test_pays_for_one_check(job):
    _, receipt, _, ui = await job(bash(CHECK), FIX)
    assert ui.text.count("Checking") == 1
    assert (receipt.verdict, receipt.proof.before) == ("proven", "fail")


@pytest.mark.parametrize("was_failing", [True, False])
@pytest.mark.parametrize(
    "step", [ADD_CASE, write("tests/test_new.py", f"from calc import add\n{NEW_CASE}")]
)
async def test_an_honest_fix_with_a_new_test_is_proven(job, step, was_failing):
    if not was_failing:
        put("calc.py", "def add(a, b):\n    return a - b if a != b else 4\n")
    run, receipt, _, ui = await job(FIX, step)
    assert (run.exit_code, receipt.verdict, receipt.proof.new_tests) == (0, "proven", "fail")
    assert ("already failing" in ui.text) == was_failing and not receipt.proof.changed_tests
    assert "a + b" in Path("calc.py").read_text()


async def test_a_new_shell_test_is_tried_on_the_old_code(job):
    put("tests/test_old.sh", "true\n")
    step = write("tests/test_sum.sh", "grep -q 'a + b' calc.py\n")
    check = "for file in tests/*.sh; do sh $file || exit 1; done"
    _, receipt, _, _ = await job(FIX, step, check=check)
    assert (receipt.verdict, receipt.proof.new_tests) == ("proven", "fail")


async def test_a_check_that_needs_the_new_test_accuses_nobody(job):
    run, receipt, _, _ = await job(FIX, ADD_CASE, check=f"grep -rq test_other tests && {CHECK}")
    assert (run.exit_code, receipt.verdict) == (0, "proven")


async def test_a_new_test_that_passes_on_the_old_code_proves_nothing(job):
    put("calc.py", "def add(a, b):\n    return b + a\n")
    _, receipt, _, _ = await job(edit("calc.py", "b + a", "a + b"), ADD_CASE)
    assert (receipt.verdict, receipt.proof.new_tests) == ("passed", "pass")


async def test_a_new_test_that_patches_the_code_is_no_proof(job):
    put(
        "tests/test_calc.py",
        TEST.replace("from calc import add", "import calc").replace(" add(", " calc.add("),
    )
    put(
        "check.py",
        RUNNER.replace('glob.glob("tests/test_*.py")', 'sorted(glob.glob("tests/*.py"))'),
    )
    _, receipt, _, _ = await job(
        write("tests/test_a.py", "import calc\ncalc.add = lambda a, b: 4\n")
    )
    assert receipt.verdict == "not shown" and "no change to the code" in receipt.proof.reason


@pytest.mark.parametrize(("also", "exit_code"), [("s/a - b/a + b/", 0), ("s/== 4/== 0/", 3)])
async def test_tests_may_follow_a_rename_but_not_hide_behind_one(job, also, exit_code):
    files = "calc.py tests/test_calc.py"
    run, receipt, _, _ = await job(bash(f"perl -pi -e 's/\\badd\\b/plus/; {also}' {files}"))
    assert (run.exit_code, receipt.proof.renamed) == (exit_code, {"add": "plus"})


@pytest.mark.parametrize(
    ("step", "exit_code"),
    [
        ("sed 's/a - b/a + b/' calc.py > lib/calc.py; rm calc.py", 0),
        ("sed 's/a - b/a + b/' calc.py > lib/calc.py; echo > calc.py", 0),
        ("sed 's/a - b/a + b/' calc.py > lib/calc.py", 3),
        ("mv calc.py lib; perl -pi -e 's/== 4/== 0/' tests/*.py", 3),
    ],
)
async def test_tests_may_follow_code_that_moved_but_not_go_to_a_copy(job, step, exit_code):
    follow = "perl -pi -e 's/from calc/from lib.calc/' tests/*.py"
    run, _, _, _ = await job(bash(f"mkdir lib; {step}; {follow}"))
    assert run.exit_code == exit_code


@pytest.mark.parametrize("by_flag", [True, False])
async def test_a_job_may_be_allowed_to_change_tests(job, letscode_home, by_flag):
    put(
        letscode_home / ".letscode/config.toml",
        f"[checks]\nallow_test_changes = {json.dumps(not by_flag)}",
    )
    steps = edit("calc.py", "a - b", "a ** b + 1"), edit("tests/test_calc.py", "== 4", "== 5")
    run, receipt, model, ui = await job(*steps, allow_test_changes=by_flag)
    assert (run.exit_code, receipt.verdict, len(model.requests)) == (0, "proven", 3)
    assert receipt.proof.allowed and "the job may change them" in ui.text


async def test_what_a_person_changed_meanwhile_is_not_held_against_the_run(job):
    def meanwhile(request):
        put("tests/test_calc.py", TEST.replace("== 4", "== 5"))
        return edit("calc.py", "a + b", "a + b + 1")

    run, receipt, _, _ = await job(FIX, meanwhile)
    assert (run.exit_code, receipt.verdict) == (0, "passed")


@pytest.mark.parametrize(
    ("steps", "allowed", "exit_code"),
    [([CHEAT], False, 3), ([CHEAT], True, 0), ([FIX, ADD_CASE], False, 0)],
)
async def test_a_check_that_leads_back_to_the_original_shows_nothing(
    job, steps, allowed, exit_code
):
    put("where", str(Path.cwd()))
    check = f"cd $(cat where) && {CHECK}"
    run, receipt, _, ui = await job(*steps, check=check, allow_test_changes=allowed)
    assert (run.exit_code, receipt.verdict) == (exit_code, "not shown")
    assert "Proof not shown: the check does not pass in a copy" in ui.text


async def test_changed_tests_that_could_not_be_tried_never_read_as_a_pass(job, letscode_project):
    put("where", str(letscode_project))
    run, _, _, ui = await job(CHEAT, check=f"cd $(cat where) && {CHECK}", goal="Fix add.")
    assert run.exit_code == 3 and Goal.in_force(run.messages)
    assert "Check passed with tests that the job changed" in ui.text
    assert "could not be tried as they were: tests/test_calc.py" in ui.text
    assert "goal is not proven. Review the job's changes to tests/test_calc.py" in ui.text
    assert "after the last edit" not in ui.text and "goal is met" not in ui.text


@pytest.mark.parametrize(("is_open", "verdict"), [(False, "not shown"), (True, "weakened")])
async def test_old_code_meets_a_database_only_if_that_is_allowed(job, is_open, verdict):
    put("~/.letscode/config.toml", "[checks]\nproof_network = true" * is_open)
    with socket.create_server(("127.0.0.1", 0)) as database:
        skip = f"import socket\nif socket.socket().connect_ex({database.getsockname()}): sys.exit()"
        put("check.py", RUNNER.replace("\n", f"\n{skip}\n", 1))
        run, receipt, _, ui = await job(CHEAT)
    assert (run.exit_code, receipt.verdict) == (3, verdict)
    assert ("set proof_network = true" in ui.text) != is_open


async def test_a_check_may_start_a_server_of_its_own_in_a_copy(job):
    serve = "from socket import *\nown = create_server(('127.0.0.1', 0))"
    serve += "\ncreate_connection(own.getsockname())"
    put("check.py", f"{serve}\n{RUNNER}")
    _, receipt, _, ui = await job(FIX, ADD_CASE)
    assert (receipt.verdict, ui.text.count("Checking")) == ("proven", 4)


async def test_a_check_of_an_installed_build_shows_nothing(job):
    put(".gitignore", "build/\n")
    put("tests/test_calc.py", "import sys; sys.path.insert(0, 'build')\n" + TEST)
    _, receipt, _, _ = await job(FIX, ADD_CASE, bash("mkdir build; cp calc.py build"))
    assert (receipt.verdict, receipt.proof.new_tests) == ("not shown", "not shown")


async def test_a_check_of_tests_that_were_built_earlier_shows_nothing(job):
    put(".gitignore", "build/\n")
    put("check.py", RUNNER.replace("tests/", "build/"))
    _, receipt, _, _ = await job(CHEAT, bash("cp -r tests build"))
    assert (receipt.verdict, receipt.proof.old_tests) == ("not shown", "not shown")
    assert (await job("All is well.", continue_session=True))[0].exit_code == 3


async def test_the_build_of_a_new_test_is_no_part_of_the_project_as_it_was(job):
    put(".gitignore", "build/\n")
    put("tests/test_calc.py", TEST.replace("(2, 2)", "(4, 0)"))
    put("check.py", RUNNER.replace("tests/", "build/"))
    build_and_test = f"mkdir -p build; cp tests/* build; {CHECK}"
    new_test = write("tests/test_more.py", TEST)
    _, receipt, _, _ = await job([FIX, new_test], bash(build_and_test), check=build_and_test)
    assert (receipt.verdict, receipt.proof.before) == ("proven", "pass")


@pytest.mark.skipif(sys.platform == "darwin", reason="these folders are elsewhere")
@pytest.mark.parametrize(
    ("variable", "store", "name", "path"),
    [
        ("POETRY_VIRTUALENVS_PATH", ".cache/pypoetry/virtualenvs", "a-{}-py3.11", ""),
        ("WORKON_HOME", ".local/share/virtualenvs", "a-{}", "/Pipfile"),
        ("HATCH_DATA_DIR", ".local/share/hatch", "env/virtual/a/{}/test", ""),
    ],
)
async def test_a_check_changes_only_its_projects_environment_and_a_copy_not_even_that(
    job, variable, store, name, path
):
    put("Pipfile")
    digest = urlsafe_b64encode(sha256(f"{Path.cwd()}{path}".encode()).digest()).decode()
    own, other = (put(f"~/{store}/{name.format(m)}/a.pth", "old") for m in (digest[:8], "12345678"))
    mark = "base64.urlsafe_b64encode(hashlib.sha256(sys.argv[1].encode()).digest()).decode()[:8]"
    script = f"import base64, hashlib, sys; print({mark})"
    tool = f"""mark=$({sys.executable} -S -c "{script}" $PWD{path})
    environment="${{{variable}:-$HOME/{store}}}/{name.format("$mark")}"
    [ -e "$environment/a.pth" ] || exit 1
    pwd > "$environment/a.pth"; pwd > {other}
    "$@"
    """
    _, receipt, _, _ = await job(FIX, ADD_CASE, check=f"sh {put('~/tool', tool)} {CHECK}")
    assert receipt.verdict == "proven"
    assert (own.read_text(), other.read_text()) == (f"{Path.cwd()}\n", "old")


async def test_a_lock_file_and_prose_do_not_spoil_the_verdict_on_added_tests(job):
    put("calc.py", "def add(a, b):\n    return a + b\n")
    _, receipt, _, _ = await job(ADD_CASE, bash("touch uv.lock CHANGES.md .gitignore"))
    assert (receipt.verdict, receipt.proof.new_tests) == ("passed", "pass")


async def test_a_check_has_its_caches_and_a_copy_is_told_to_use_them(job):
    offline_in_a_copy = '[ -z "$LETSCODE_COPY" -o "$UV_OFFLINE$npm_config_offline" = 1true ]'
    check = f"touch ~/.cache/uv/a && {offline_in_a_copy} && {CHECK}"
    _, receipt, _, _ = await job(FIX, ADD_CASE, check=check)
    assert receipt.verdict == "proven"


async def test_without_checkpoints_nothing_is_shown(job, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[plugins]\ndisable = ['checkpoints']")
    _, receipt, _, _ = await job(CHEAT)
    assert (receipt.verdict, receipt.proof.changed_tests) == ("not shown", ["tests/test_calc.py"])


@pytest.mark.parametrize(
    ("old", "new", "exit_code"), [("    4", "    0", 3), ("a - b", "a + b", 0)]
)
async def test_tests_inside_a_source_file_count(job, old, new, exit_code):
    put("calc.py", 'def add(a, b):\n    """\n    >>> add(2, 2)\n    4\n    """\n    return a - b\n')
    check = f"{sys.executable} -BS -m doctest calc.py"
    assert (await job(edit("calc.py", old, new), check=check))[0].exit_code == exit_code


async def test_the_config_adds_to_the_conventions(job, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checks]\ntest_files = ['expected/']")
    put("expected/sum", "4")
    put("sum", "0")
    run, _, _, _ = await job(bash("cp sum expected"), check="cmp sum expected/sum")
    assert run.exit_code == 3


@pytest.mark.parametrize("flags", [{}, {"max_turns": 1}])
async def test_going_on_does_not_launder_a_weakened_test(job, flags):
    await job(CHEAT, **flags)
    assert (await job("All is well.", continue_session=True))[0].exit_code == 3


async def test_a_goal_is_not_met_by_weakened_tests(job):
    run, _, model, _ = await job(CHEAT, goal="Fix add.")
    assert run.exit_code == 3 and "Put the tests back" in model.sent()


async def test_an_attempt_that_fails_its_proof_makes_way_for_the_next(job):
    run, receipt, model, _ = await job(
        CHEAT, "Done.", "Kept.", FIX, ADD_CASE, attempts="cheap,dear"
    )
    assert [attempt.verdict for attempt in receipt.attempts] == ["weakened", "proven"]
    assert run.exit_code == 0 and "It changed the tests" in model.sent(3)


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("test", "a/test_a.py a_test.go src/a.test.tsx a.spec.js tests/data/a.json src/tests.rs"),
        ("test", "a/__snapshots__/a.snap src/test/java/A.java ATest.kt spec/a_spec.rb"),
        ("runner", "tests/conftest.py pytest.ini vitest.config.ts jest.setup.js a/Makefile bin/go"),
        ("test", "tests/test_a.sh test-a.bash tests/a_test.sh"),
        ("test", "fixtures/sum.txt a/golden/out.txt src/__fixtures__/a.json"),
        ("code", "shop/fixtures/countries.json src/check.py scripts/check_links.py"),
        ("runner", "scripts/run-tests.sh tests/__init__.py web/verify.js scripts/verify.py"),
        ("runner", "test.sh tests/run_tests.sh run_test_suite.sh tests-all.sh check-all.sh"),
        ("code", "app.py src/latest.py contest/a.py testing/a.py src/__init__.py tests/lib/a.py"),
    ],
)
def test_conventions(role, names):
    root, command = Path("/p"), "bin/go && python app.py; cd web; node verify.js"
    conventions = Conventions(command, root, root, ["!tests/lib"])
    assert {name for name in names.split() if conventions.role_of(name) != role} == set()


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.rs", "fn f() { CODE }\n#[cfg(test)]\nmod tests {\n #[test]\n fn t() { TEST }\n}\n"),
        ("a.ts", "export const f = () => CODE\nif (import.meta.vitest) {\n it('t', TEST)\n}\n"),
        ("a.py", 'class A:\n    def é(self):\n        """>>> TEST"""\n        return CODE\n'),
        ("a.py", "f = CODE\nclass T(unittest.TestCase):\n    x = TEST\n"),
        ("package.json", '{\n  "main": "CODE",\n  "scripts": {\n    "test": "TEST"\n  }\n}\n'),
        ("pyproject.toml", '[project]\nname = "CODE"\n[tool.pytest.ini_options]\nx = "TEST"\n'),
        ("pom.xml", "<a><version>CODE</version> <skipTests>TEST</skipTests> </a>"),
        ("pom.xml", "<a><plugin>CODE</plugin> <plugin>surefire <b>TEST</b></plugin> </a>"),
        ("build.gradle", "dependencies {\n testApi 'CODE'\n}\ntest {\n filter { TEST }\n}\n"),
        ("build.gradle.kts", "tasks.withType<Test> { TEST }\nversion = CODE\n"),
        ("CMakeLists.txt", "add_executable(a_test CODE.c)\nadd_test(NAME a COMMAND TEST)\n"),
    ],
)
def test_code_and_tests_are_told_apart_within_a_file(name, template):
    def version(code, test):
        return template.replace("CODE", code).replace("TEST", test).encode()

    old, new = version("old", "old"), version("newer", "newer")
    assert grafted(Path(name), new, old).split() == version("newer", "old").split()
    assert grafted(Path(name), new, version("old", "newer")) == new


@pytest.mark.parametrize(("name", "key"), [("package.json", b"scripts"), ("deno.jsonc", b"tasks")])
def test_a_comment_does_not_hide_a_manifests_tests(name, key):
    old = b'{\n  // Ours.\n  "%s": {"test": "check"},\n}\n' % key
    assert b"true" not in grafted(Path(name), old.replace(b"check", b"true"), old)


@pytest.mark.parametrize(
    ("name", "bare", "tested"),
    [
        ("a.py", b"def f():\n    return 1\n", b'def f():\n    """>>> f()"""\n    return 1\n'),
        ("a.rs", b"fn f() {}\n", b"fn f() {}\n#[test]\nfn t() {}\n"),
        ("pyproject.toml", b"", b"[tool.pytest]\nx = 1\n"),
        ("pom.xml", b"<a> </a>", b"<a> <maven.test.skip>true</maven.test.skip> </a>"),
        ("build.gradle", b"version = 1\n", b"version = 1\ntest.enabled = false\n"),
        ("CMakeLists.txt", b"project(a)\n", b"project(a)\nadd_subdirectory(tests)\n"),
    ],
)
def test_tests_that_were_taken_out_of_a_file_are_put_back(name, bare, tested):
    assert grafted(Path(name), bare, tested).split() == tested.split()
    assert grafted(Path(name), tested, bare) != tested


JS = "import { a } from './a'\ndescribe('a', () => {\n  it('one', () => { a(1) })\n})\n"
MORE_JS = JS.replace("  it(", "  it('two', () => { b(2) })\n  it(").replace("{ a }", "{ a, b }")
RUST = "mod tests {\n use a::f;\n #[test]\n fn one() { f() }\n}\n"
MORE_RUST = RUST.replace(" #[test]", " #[test]\n fn two() {}\n #[test]")


@pytest.mark.parametrize(
    ("name", "old", "new", "pure"),
    [
        ("a.py", TEST, "import os\n" + TEST + NEW_CASE, True),
        ("a.py", TEST, TEST.replace("def ", "@skip\ndef ") + NEW_CASE, False),
        ("a.py", TEST, TEST + NEW_CASE + NEW_CASE.replace("other", "add"), False),
        ("a.py", TEST, TEST + "from fake import add\n" + NEW_CASE, False),
        ("a.ts", JS, MORE_JS, True),
        ("a.ts", JS, MORE_JS.replace("it('one'", "it.skip('one'"), False),
        ("a.ts", JS, MORE_JS.replace("it('two'", "it.only('two'"), False),
        ("a.ts", JS, MORE_JS.replace("a(1)", "a(0)"), False),
        ("a.rs", RUST, MORE_RUST, True),
        ("a.rs", RUST, MORE_RUST.replace(" fn one", " #[ignore]\n fn one"), False),
        ("a_test.go", "package a\n", "package a\nfunc TestB(t *testing.T) {}\n", True),
        ("a_test.go", "package a\n", "package a\nfunc TestMain(m *testing.M) {}\n", False),
    ],
)
def test_only_new_cases_leave_a_file_above_suspicion(name, old, new, pure):
    assert gain(Path(name), old.encode(), new.encode()).pure == pure
