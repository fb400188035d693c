"""Whole jobs in guided mode. The script holds the mistakes that a small model really makes."""

import json
import re
from pathlib import Path

import pytest

from letscode import AssistantMessage, MessageUpdate, ProviderError, Text, TextDelta, ThinkingDelta
from letscode.testing import RecordingUI, ScriptedModel
from tests.support import assert_valid, put

TWO = "def one():\n    return 0\n\n\ndef two():\n    return 2\n"
MENDED = TWO.replace("0", "1")
ONE = "def one():\n    return 1"
THREE = "def three():\n    return 3\n"
LONG = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(60)) + "END = 1\n"
HALF = "def half(n):\n    return n * 2\n"
NO_SHELL = ["read", "edit", "write"]


def block(text):
    return f"```\n{text.rstrip()}\n```"


STARTS = {
    "question": "Tell me",
    "bug": "Fix the bug that",
    "comment": "Add a comment",
    "delete": "Remove",
    "create": "Create the file",
    "keep": "Leave",
}


def plan(*steps):
    """A step is a kind, or a kind and the model's wording of the rest."""
    pairs = (step.split(": ", 1) if ": " in step else (step, "it") for step in steps)
    return says(tasks=[f"{STARTS.get(kind, kind.title())} {rest}" for kind, rest in pairs])


def doubted(text, doubt):
    """A reply from a server that tells how likely each token was. Each word is one here."""
    tokens = [(token, 0.0) for token in re.findall(r"\w+|\W", text)]
    at = next(n for n, (token, _) in enumerate(tokens) if token.isalpha() and token != "tasks")
    tokens[at] = (tokens[at][0], -doubt)
    return AssistantMessage([Text(text)], meta={"logprobs": tokens})


def says(**fields):
    return json.dumps(fields)


def first_line_or(draft):
    """Reply with the draft, or choose the best match if there are several."""

    def reply(request):
        lines = request.answer_schema and request.answer_schema["properties"]["line"]["enum"]
        return says(line=lines[0]) if lines else draft

    return reply


def calls(result):
    replies = [message for message in result.messages if isinstance(message, AssistantMessage)]
    return [made.name for reply in replies for made in reply.tool_calls]


def asked(model):
    return "\n".join(request.messages[-1].text for request in model.side_requests)


def read(name):
    return Path(name).read_text()


@pytest.fixture
def guide(make_agent):
    """Without `shell`, nothing is imported or run, which is quicker."""

    async def started(files, *replies, shell=False, **flags):
        for name, text in files.items():
            put(name, text)
        model = ScriptedModel(window=8192)
        model.side_replies = list(replies)
        flags |= {} if shell else {"tools": NO_SHELL}
        return await make_agent(model, guided=True, **flags), model

    return started


async def test_a_change_is_ordinary_calls_which_undo_takes_back(guide):
    agent, model = await guide(
        {"a.py": TWO}, plan("bug"), block(ONE), shell=True, ui=RecordingUI(True)
    )
    result = await agent.prompt("Fix one() in a.py")
    assert (calls(result), read("a.py")) == (["read", "bash", "edit", "bash"], MENDED)
    assert result.text == "Changed a.py. The change in a.py is not tested, but it still imports."
    first, second = model.side_requests
    assert first.messages[:-1] == second.messages[: len(first.messages) - 1]
    assert second.logprobs and not second.tools
    assert_valid(second)
    await agent.submit("/undo")
    assert read("a.py") == TWO


async def test_a_large_model_carries_the_conversation_on(guide):
    agent, model = await guide({"a.py": TWO}, plan("bug"), block(ONE))
    await agent.prompt("Fix one() in a.py")
    del agent.settings.flags["guided"]
    await agent.submit("/model large")
    await agent.prompt("Go on")
    assert_valid(model.requests[0])
    assert "Edited a.py" in model.sent() and "guided" not in agent.labels


@pytest.mark.parametrize(
    "replies",
    [
        [block(f"{ONE}\n\n# ... rest of the file")],
        [block(f"# a.py\n\n{ONE}\nprint(one())")],
        [block(f"{ONE}\n\ndef two():\n    return 22")],
        [block(ONE.replace("one", "first"))],
        [ONE],
        [f"Before:\n{block(TWO)}\nAfter:\n{block(ONE)}"],
    ],
)
async def test_only_the_change_that_was_asked_for_is_saved(guide, replies):
    agent, _ = await guide({"a.py": TWO}, plan("bug"), *replies)
    assert not (await agent.prompt("Fix one() in a.py")).error
    assert read("a.py") == MENDED


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (block(TWO), "changed nothing"),
        ("Change 0 to 1.", "no code"),
        (block(f"{ONE} +"), "broke the syntax"),
        (block("def one():\n    return unity"), "unity undefined"),
        (
            block("def one():\n    a, b = 5, [6, 7]\n    return a + b[0] + len(b)"),
            "not sure enough",
        ),
        (AssistantMessage([Text(block(f"{ONE}9"))], stop_reason="max_tokens"), "no code"),
    ],
)
async def test_a_fix_that_nothing_can_test_gets_one_try(guide, reply, fault):
    agent, _ = await guide({"a.py": TWO}, plan("bug"), reply, block(ONE))
    assert fault in (await agent.prompt("Fix one() in a.py")).error
    assert read("a.py") == TWO


CHECKS = """\
def check(word):
    if len(word) < 8:
        raise ValueError("Bad")
    if word.isdigit():
        raise ValueError("No letter")
"""
TIMEOUTS = "connect_timeout = 10\nread_timeout = 10  # seconds\n"
SERVICES = "web:\n  replicas: 2\nworker:\n  replicas: 2\n"
ENTRIES = json.dumps({f"entry{n}": n for n in range(90)}, indent=4)
DOCUMENTED = (
    f'def near(word, n=3):\n    """{"Finds words. " * 40}\n    """\n    return [word] * n\n'
)


@pytest.mark.parametrize(
    ("name", "text", "prompt", "draft", "old", "new"),
    [
        (
            "a.ini",
            TIMEOUTS,
            "Give the read timeout 60",
            "connect_timeout = 60\nread_timeout = 60",
            "10  #",
            "60  #",
        ),
        ("a.ini", "tries = 4\nwait = 15\n", "Set tries to 9", "tries = 9\nwait = 30", "4", "9"),
        (
            "a.yaml",
            SERVICES,
            "Wir brauchen 6 worker",
            SERVICES.replace("2", "6"),
            "worker:\n  replicas: 2",
            "worker:\n  replicas: 6",
        ),
        (
            "a.py",
            CHECKS,
            'A short word should give "Use 8 characters"',
            CHECKS.replace("Bad", "Use at least 8 characters").replace("isdigit", "isalpha"),
            "Bad",
            "Use 8 characters",
        ),
        (
            "a.py",
            CHECKS,
            'For "Bad", a short word should give "Too short"',
            'def check(word):\n    if word.isdigit(): raise ValueError("No letter")\n'
            '    assert word[7:], "Too short"',
            "Bad",
            "Too short",
        ),
        ("a.json", ENTRIES, "Set entry7 to 500", '    "entry7": 500', ": 7,", ": 500,"),
        (
            "a.py",
            DOCUMENTED,
            "near() should give 5 by default",
            "def near(word, n=5):\n    return [word] * n",
            "n=3",
            "n=5",
        ),
        (
            "a.go",
            "func limit() int {\n\tsize := 4\n\treturn size\n}\n",
            "The size should be 16",
            "func limit() int {\n    size := 16\n    return size\n}",
            "4",
            "16",
        ),
        ("a.py", "WIDE = TALL = 1\n", "Set WIDE to 25", "WIDE = 25", "1", "25"),
        ("a.json", '{"name": "x"}', 'Set "name" to "y"', '{"name": "y"}', "x", "y"),
        ("a.py", 'SAY = "Yes" if N else "No"', 'Say "Nay" for "No"', 'SAY = "Nay"', "No", "Nay"),
        ("a.md", "We recieve.\n\nYou recieve.\n", "Fix 'recieve'", "We receive.", "cie", "cei"),
    ],
    ids=[
        "twin",
        "neighbour",
        "nested",
        "reworded",
        "recast",
        "json",
        "docstring",
        "tabs",
        "chained",
        "key",
        "old value",
        "spelling",
    ],
)
async def test_a_value_goes_where_the_request_points(guide, name, text, prompt, draft, old, new):
    agent, _ = await guide({name: text}, plan("change"), *[first_line_or(block(draft))] * 4)
    assert not (await agent.prompt(prompt)).error
    assert read(name) == text.replace(old, new)


FETCH = "def fetch(url, verbose=False):\n    return url\n"
URLS = "api_url = http://a\n\nproxy = http://b\n"
WORKER = "worker:\n  replicas: 2\n"


@pytest.mark.parametrize(
    ("name", "text", "kind", "rest", "old", "new"),
    [
        ("a.ini", "offset = 3\n", "change", "offset to -5", "3", "-5"),
        ("a.py", "RETRIES = -1\n", "change", "RETRIES to 5", "-1", "5"),
        ("a.yaml", "memory: 512MB\n", "change", "memory to 2GB", "512MB", "2GB"),
        ("a.py", "timeout = 10\n", "change", "timeout to 1.5 minutes", "10", "90"),
        ("a.ini", URLS, "change", "api_url from http to https", "http://a", "https://a"),
        ("a.py", 'TINTS = ["red", "blue"]\n', "delete", "blue from TINTS", ', "blue"', ""),
        ("a.py", FETCH, "delete", "verbose from fetch", ", verbose=False", ""),
        ("a.yaml", f"web:\n  image: nginx\n{WORKER}", "delete", "the worker", WORKER, ""),
        ("a.py", HALF, "bug", "half gives an OverflowError on macOS", "*", "/"),
    ],
)
async def test_a_right_draft_is_saved_as_it_is(guide, name, text, kind, rest, old, new):
    draft = first_line_or(doubted(block(text.replace(old, new)), 0.1))
    agent, _ = await guide({name: text}, plan(f"{kind}: {rest}"), draft, draft)
    assert not (await agent.prompt(f"{STARTS.get(kind, kind)} {rest}")).error
    assert read(name) == text.replace(old, new)


@pytest.mark.parametrize(
    ("name", "text", "task", "draft"),
    [
        ("a.txt", "pytest\n", "Add pytest-cov", "pytest-cov"),
        ("a.py", 'print("hi")\n', "Add a print of 'bye'", 'print("bye")'),
        ("a.ini", "# Settings\n", "Add port = 80", "port = 80"),
        ("a.py", "X = 1\n", "Add a function that halves", f"\n\n{HALF}".rstrip()),
    ],
)
async def test_an_addition_keeps_what_was_there(guide, name, text, task, draft):
    agent, _ = await guide({name: text}, says(tasks=[task]), block(draft))
    await agent.prompt(task)
    assert read(name) == f"{text}{draft}\n"


async def test_a_fix_keeps_the_comment_of_its_line(guide):
    text = HALF.replace("2", "2  # agreed")
    agent, _ = await guide({"a.py": text}, plan("bug"), block(HALF.replace("*", "/")))
    await agent.prompt("half() doubles")
    assert read("a.py") == text.replace("*", "/")


async def test_a_docstring_goes_into_its_class(guide):
    files = {"a.py": "class Cart:\n    items = []\n"}
    agent, _ = await guide(files, plan("comment"), block('"""Holds what is bought."""'))
    await agent.prompt("Add a docstring to Cart")
    assert read("a.py") == 'class Cart:\n    """Holds what is bought."""\n    items = []\n'


async def test_a_command_is_run_as_the_model_wrote_it(guide):
    files = {"a.json": "{}\n", "a.json.bak": "{}\n"}
    replies = [plan("run: a command to delete the backup of a.json"), says(command="rm a.json.bak")]
    agent, _ = await guide(files, *replies, shell=True, ui=RecordingUI(True))
    await agent.prompt("Delete the backup of a.json")
    assert [Path(name).exists() for name in files] == [True, False]


async def test_a_fault_that_matches_no_place_is_reported(guide):
    steps = plan("change: the port to 90", "bug: totals are doubled")
    agent, _ = await guide({"a.ini": "port = 80\n"}, steps, block("port = 90"))
    result = await agent.prompt("Set the port to 90 and fix the doubled totals")
    assert "No place was found" in result.text and "totals" in result.text


async def test_a_rename_leaves_a_method_of_the_same_name(guide):
    files = {"a.py": "def get(d):\n    return d.get(1)\n", "b.py": "import a\na.get({})\n"}
    agent, _ = await guide(files, plan("rename: get to fetch"), says(new="fetch"))
    await agent.prompt("Rename get to fetch")
    assert [*map(read, files)] == [text.replace("get", "fetch", 1) for text in files.values()]


async def test_a_rename_must_keep_the_syntax(guide):
    agent, _ = await guide({"a.py": "kind = 1\n"}, plan("rename: kind to class"), says(new="class"))
    assert "syntax" in (await agent.prompt("Rename kind to class")).error
    assert read("a.py") == "kind = 1\n"


STACK = "class Stack:\n    def pop(self):\n        return 1\n"
INVENTED = "def peek(self):\n    return self.top()"
PEEK = "\n    def peek(self):\n        return 2\n"


@pytest.mark.parametrize(
    ("text", "kind", "prompt", "replies", "expected"),
    [
        (TWO, "add", "Add three() to a.py", [THREE], f"{TWO}\n\n{THREE}"),
        (TWO, "create", "Add three() to a.py", [f"{THREE}\nprint(1)"], f"{TWO}\n\n{THREE}"),
        (STACK, "add", "Give Stack a peek()", [INVENTED, STACK + PEEK], STACK + PEEK),
        (TWO, "delete: one", "Remove one() from a.py", [], "def two():\n    return 2\n"),
        ("x = 1\nprint(x)\n", "delete", "No more print in a.py", ["x = 1"], "x = 1\n"),
    ],
)
async def test_additions_and_removals(guide, text, kind, prompt, replies, expected):
    agent, _ = await guide({"a.py": text}, plan(kind), *map(block, replies))
    assert not (await agent.prompt(prompt)).error
    assert read("a.py") == expected


async def test_a_comment_is_added_without_what_else_the_draft_changed(guide):
    draft = "def two():\n    # It is even.\n    return 3"
    agent, _ = await guide({"a.py": TWO}, plan("comment"), block(draft))
    await agent.prompt("Leave a comment in two() that it is even")
    assert read("a.py") == TWO.replace("def two", "# It is even.\ndef two")


async def test_a_new_line_does_not_take_the_place_of_an_old_one(guide):
    agent, _ = await guide({"a.txt": "milk\n"}, plan("add"), block("eggs"))
    await agent.prompt("Add eggs to a.txt")
    assert read("a.txt") == "milk\neggs\n"


async def test_a_function_that_is_still_called_is_not_removed(guide):
    agent, _ = await guide({"a.py": TWO, "b.py": "from a import one\n"}, plan("delete: one"))
    assert "one is still used" in (await agent.prompt("Remove one() from a.py")).error
    assert read("a.py") == TWO


async def test_each_of_two_requests_is_done_in_the_users_words(guide):
    files = {"net.ini": "port = 80\n", "log.ini": "debug = on\n"}
    steps = plan("change: the port to 90", "change: debug to on")
    agent, model = await guide(files, steps, block("port = 90"), block("debug = off"))
    result = await agent.prompt("Set the port to 90 and turn debug off")
    assert [*map(read, files)] == ["port = 90\n", "debug = off\n"] and not result.error
    assert "turn debug off" in model.side_requests[-1].messages[-1].text


async def test_a_reason_that_the_model_takes_for_a_request_changes_nothing(guide):
    steps = plan("bug: It is slow", "change: the limit to 9")
    agent, model = await guide({"a.ini": "limit = 1\n"}, steps, block("limit = 9"))
    assert not (await agent.prompt("It is slow, raise the limit to 9")).error
    assert len(model.side_requests) == 2


async def test_a_job_that_fails_half_way_is_put_back_and_redo_shows_it(guide):
    files = {"net.ini": "port = 80\n", "log.ini": "debug = on\n"}
    steps = plan("change: the port to 90", "change: turn debug off")
    agent, _ = await guide(files, steps, block("port = 90"), *["Sure."] * 4)
    result = await agent.prompt("Set the port to 90 and turn debug off")
    assert result.exit_code == 1 and read("net.ini") == "port = 80\n"
    assert not any("1 file changed" in notice for notice in agent.ui.notices)
    await agent.submit("/redo")
    assert read("net.ini") == "port = 90\n"


@pytest.mark.parametrize(
    ("doubt", "expected", "error"),
    [(0.2, TWO.replace("2", "3"), ""), (4.0, TWO, "not sure enough")],
)
async def test_where_no_word_matches_the_model_chooses_and_must_be_sure(
    guide, doubt, expected, error
):
    replies = [says(line="def two(): return 2"), doubted(block("def two():\n    return 3"), doubt)]
    agent, _ = await guide({"a.py": TWO}, plan("bug"), *replies)
    result = await agent.prompt("My sums come out too low")
    assert read("a.py") == expected and error in (result.error or "")


async def test_a_clause_after_the_value_does_not_draw_it_to_another_line(guide):
    text = "delay_close = 1\ndelay_kill = 1\n"
    agent, _ = await guide({"a.ini": text}, plan("change"), block("delay_kill = 5"))
    await agent.prompt("The kill delay should be 5. The close delay is fine")
    assert read("a.ini") == "delay_close = 1\ndelay_kill = 5\n"


async def test_a_guess_is_not_kept_if_the_server_cannot_tell_how_sure_it_is(guide):
    agent, _ = await guide({"a.py": HALF}, plan("bug"), block(HALF.replace("*", "/")))
    assert "not sure enough" in (await agent.prompt("My sums come out too high")).error
    assert read("a.py") == HALF


async def test_a_doubtful_plan_to_comment_must_prove_itself_as_a_change(guide):
    replies = [doubted(plan("comment"), 2), block(HALF.replace("*", "/"))]
    agent, _ = await guide({"a.py": HALF}, *replies)
    await agent.prompt("half() doubles")
    assert read("a.py") == HALF.replace("*", "/")


async def test_a_doubtful_plan_to_run_something_is_only_answered(guide):
    replies = [doubted(plan("run: a command to find the limit"), 2), "It is 9."]
    agent, _ = await guide({"a.ini": "limit = 9\n"}, *replies, shell=True)
    result = await agent.prompt("Go and check the limit")
    assert (result.text, calls(result)) == ("It is 9.", ["read"])


async def test_a_value_is_set_in_each_file_that_is_named(guide):
    files = dict.fromkeys(["a.ini", "b.ini", "c.ini"], "zone = east\n")
    agent, _ = await guide(files, plan("change"), *[block("zone = west")] * 2)
    await agent.prompt("Set the zone to west in a.ini and b.ini")
    assert [*map(read, files)] == ["zone = west\n", "zone = west\n", "zone = east\n"]


async def test_a_value_does_not_go_to_another_number_that_the_draft_garbled(guide):
    text = 'GLAZE = {"peak": 900, "hold": 20}\n'
    drafts = [text.replace("900", "950"), text.replace("900", "950").replace("20", "35")]
    agent, _ = await guide({"a.py": text}, plan("change"), *map(block, drafts))
    await agent.prompt("The glaze should hold for 35")
    assert read("a.py") == text.replace("20", "35")


async def test_a_comment_goes_to_the_function_that_is_named(guide):
    text = "def heapify(x):\n    time(x)\n\n\ndef heappop(x):\n    x.pop()\n"
    agent, _ = await guide({"a.py": text}, plan("comment"), block("# It is slow."))
    await agent.prompt("Note on heappop that it takes time")
    assert read("a.py") == text.replace("def heappop", "# It is slow.\ndef heappop")


async def test_a_message_keeps_its_placeholder(guide):
    text = 'TEXT = "%s is off line"\n'
    agent, _ = await guide({"a.py": text}, plan("change"), block('TEXT = "is away"'))
    await agent.prompt('Say "is away" for "is off line"')
    assert read("a.py") == 'TEXT = "%s is away"\n'


@pytest.mark.parametrize(
    ("prompt", "draft"),
    [
        ("A bath makes it cheaper", "NIGHT = 28\nBATH = 14"),
        ("Let SHOWER stand for BATH", "NIGHT = 30"),
        ("A bath is wrong", "NIGHT = 30\n# A bath is wrong\nBATH = 15"),
        ("Allow 8 towels a night", "NIGHT = 30\nBATH = 15\nMAX_TOWELS = 8"),
    ],
)
async def test_a_small_change_that_the_request_does_not_call_for_is_refused(guide, prompt, draft):
    text = "NIGHT = 30\nBATH = 15\n"
    agent, _ = await guide({"a.py": text}, plan("change"), *[block(draft)] * 4)
    assert (await agent.prompt(prompt)).error and read("a.py") == text


@pytest.mark.parametrize(
    "steps",
    [
        ["change: lanes to 5", "rename: lanes to tracks"],
        ["change: lanes to 5", "change: the lanes to allow 5"],
        ["change: lanes to 5", "keep: the depth as it is"],
    ],
    ids=["invented", "repeated", "restriction"],
)
async def test_steps_that_the_user_did_not_ask_for_are_not_taken(guide, steps):
    files = {"a.ini": "lanes = 8\ndepth = 2\n"}
    agent, _ = await guide(files, plan(*steps), block("lanes = 5\ndepth = 2"))
    result = await agent.prompt("a.ini: lanes go to 5, allow no more. The depth is fine")
    assert not result.error and read("a.ini") == "lanes = 5\ndepth = 2\n"


async def test_a_complaint_is_not_answered_by_writing_it_down(guide):
    drafts = [block("# The sum is wrong\nN = 1")] * 4
    agent, _ = await guide({"a.py": "N = 1\n"}, plan("comment"), *drafts)
    assert "only repeated" in (await agent.prompt("The sum is wrong")).error


async def test_an_amount_may_be_written_in_the_codes_own_unit(guide):
    files = {"a.ini": "delay_ms = 3000\n"}
    agent, _ = await guide(files, plan("change"), block("delay_ms = 8000"))
    await agent.prompt("Make the delay 8 seconds")
    assert read("a.ini") == "delay_ms = 8000\n"


async def test_a_division_is_not_taken_for_a_comment(guide):
    agent, _ = await guide(
        {"a.py": "size = total // 2\n"}, plan("change"), doubted(block("size = total / 2"), 0.1)
    )
    await agent.prompt("The size should be total / 2")
    assert read("a.py") == "size = total / 2\n"


async def test_a_rename_that_the_model_takes_for_a_change_is_still_made(guide):
    files = {"a.py": TWO, "b.py": "from a import two\n"}
    agent, _ = await guide(files, plan("change: two to second_number"))
    await agent.prompt("review says: two -> second_number")
    assert [*map(read, files)] == [text.replace("two", "second_number") for text in files.values()]


CRASH = """Traceback (most recent call last):
  File "main.py", line 2, in <module>
    print(a.last(a.LAPS))
  File "a.py", line 5, in last
    return laps[len(laps)]
IndexError: list index out of range"""


async def test_the_script_of_a_pasted_traceback_must_run_afterwards(guide):
    text = "LAPS = [7]\n\n\ndef last(laps):\n    return laps[len(laps)]\n"
    files = {"a.py": text, "main.py": "import a\nprint(a.last(a.LAPS))\n"}
    tries = [block(f"def last(laps):\n    return laps[{at}]") for at in (1, -1)]
    agent, _ = await guide(files, plan("change", "add"), *tries, shell=True)
    assert "main.py` ran" in (await agent.prompt(CRASH)).text
    assert read("a.py") == text.replace("len(laps)", "-1")


async def test_the_expected_value_may_be_bytes(guide):
    text = "def code(n):\n    return b'AB'[::-1] * n\n"
    tries = [block(f"def code(n):\n    return {new} * n") for new in ("b'AB'.lower()", "b'AB'")]
    agent, _ = await guide({"a.py": text}, plan("bug"), *tries, shell=True)
    assert "now gives b'AB'" in (await agent.prompt("code(1) is b'BA' and was b'AB'")).text


@pytest.mark.parametrize(
    "prompt",
    ["step_41 should subtract", 'File "/srv/app/a.py", line 166\nValueError', 'I see "x + 41"'],
)
async def test_of_a_long_file_only_the_function_that_is_meant_is_shown(guide, prompt):
    agent, model = await guide(
        {"a.py": LONG}, plan("bug"), block("def step_41(x):\n    return x - 41")
    )
    await agent.prompt(prompt)
    assert read("a.py") == LONG.replace("+ 41", "- 41") and "step_40" not in asked(model)


async def test_the_users_example_must_hold(guide):
    bodies = ["n + n", "5 if n == 10 else n", "n - 1", "n // 2"]
    drafts = [block(f"def half(n):\n    return {body}") for body in bodies]
    files = {"src/maths/__init__.py": "", "src/maths/a.py": HALF}
    agent, _ = await guide(files, plan("change"), *drafts, shell=True)
    result = await agent.prompt("maths.a.half(10) gives 20, but I expect 5")
    assert "half(10) now gives 5" in result.text
    assert (
        read("src/maths/a.py") == HALF.replace("* 2", "// 2") and calls(result).count("edit") == 3
    )


async def test_an_example_is_tried_on_the_projects_module_and_not_on_pythons(guide):
    files = {"warnings.py": HALF}
    agent, _ = await guide(files, plan("bug"), block(HALF.replace("*", "//")), shell=True)
    assert "half(10) now gives 5" in (await agent.prompt("half(10) should be 5")).text


async def test_a_fix_keeps_the_functions_parameters(guide):
    text = "def half(n, exact=False):\n    return n * 2\n"
    agent, _ = await guide({"a.py": text}, plan("bug"), block("def half(n):\n    return n / 2"))
    await agent.prompt("half() doubles")
    assert read("a.py") == text.replace("*", "/")


@pytest.mark.parametrize("wrong", ['"No. " + n', 'f"#{n.upper()}"'], ids=["call", "text"])
async def test_a_crash_is_not_mended_by_leaving_out_what_crashed(guide, wrong):
    text = 'def label(n):\n    return "No. " + n.uppercase()\n'
    files = {"a.py": text, "main.py": "import a\nprint(a.label('b'))\n"}
    tries = [f"def label(n):\n    return {wrong}", text.replace("uppercase", "upper")]
    agent, _ = await guide(files, plan("bug"), *map(block, tries), shell=True)
    crash = (
        '  File "main.py", line 2, in <module>\n  File "a.py", line 2, in label\n'
        "AttributeError: 'str' object has no attribute 'uppercase'"
    )
    assert not (await agent.prompt(crash)).error and read("a.py") == tries[1]


async def test_a_wrong_result_and_the_right_one_are_no_values_for_the_code(guide):
    text = "function price(n) {\n  return n.toFixed(1);\n}\n"
    agent, _ = await guide(
        {"a.js": text}, plan("change"), doubted(block(text.replace("1", "2")), 0.3)
    )
    await agent.prompt("The price shows as 4.5 and should be 4.50")
    assert read("a.js") == text.replace("1", "2")


async def test_a_draft_that_points_to_the_only_number_changes_just_that(guide):
    text = "def keep(store):\n    store.hold(minutes=90)\n"
    agent, _ = await guide(
        {"a.py": text}, plan("change"), block(text.replace("minutes=90", "ttl=900"))
    )
    await agent.prompt("Hold things for 15 minutes")
    assert read("a.py") == text.replace("90", "15")


async def test_the_old_value_leads_to_its_line(guide):
    text = "def paint(wall):\n    wall.fill(0)\n\n\ndef start(self):\n    self.coats = 3\n"
    agent, _ = await guide(
        {"a.py": text}, plan("change"), block("def start(self):\n    self.coats = 4")
    )
    await agent.prompt("The painter puts on 3 coats, and I would like 4")
    assert read("a.py") == text.replace("3", "4")


async def test_a_change_that_breaks_the_import_is_not_called_done(guide):
    agent, _ = await guide({"a.py": "N = 6 / 2\n"}, plan("change"), block("N = 6 / 0"), shell=True)
    assert "imported" in (await agent.prompt("Divide N by 0")).error
    assert read("a.py") == "N = 6 / 2\n"


async def test_a_script_is_not_run_to_see_whether_it_imports(guide):
    agent, _ = await guide(
        {"a.py": "N = 1\nprint(N)\n"}, plan("change"), block("N = 2"), shell=True
    )
    assert calls(await agent.prompt("Set N to 2 in a.py")) == ["read", "edit"]


@pytest.mark.parametrize("folder", ["~", "{home}", "{project}/new"])
async def test_a_full_path_is_not_taken_for_a_file_of_the_same_name(
    guide, letscode_home, letscode_project, folder
):
    (letscode_home / "todo.txt").write_text("tea\n")
    replies = [says(read="no"), *[block("milk\neggs")] * 4]
    agent, _ = await guide({"todo.txt": "milk\n"}, plan("add"), *replies)
    folder = folder.format(home=letscode_home, project=letscode_project)
    assert (await agent.prompt(f"Add eggs to {folder}/todo.txt")).error
    assert read("todo.txt") == "milk\n"


async def test_a_file_that_is_not_there_is_not_guessed_at(guide):
    agent, _ = await guide({"a.py": TWO}, plan("bug"))
    assert "no file b.py" in (await agent.prompt("Fix one in b.py")).error


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
async def test_a_file_keeps_the_form_that_it_was_saved_in(guide, encoding, newline):
    def saved(text):
        return f"# café\n{text}".replace("\n", newline).encode(encoding)

    agent, _ = await guide({"a.py": saved(TWO)}, plan("bug"), block(ONE))
    await agent.prompt("Fix one() in a.py")
    assert Path("a.py").read_bytes() == saved(MENDED)


async def test_what_the_user_saves_meanwhile_is_kept(guide):
    def slowly(request):
        put("a.py", f"{TWO}MINE = 1\n")
        return block(ONE)

    agent, _ = await guide({"a.py": TWO}, plan("bug"), slowly)
    await agent.prompt("Fix one() in a.py")
    assert read("a.py") == f"{MENDED}MINE = 1\n"


@pytest.mark.parametrize(
    ("drafts", "saved"), [(["", "print(1", THREE], THREE), (["", ""], "")], ids=["slips", "empty"]
)
async def test_a_new_file(guide, drafts, saved):
    agent, _ = await guide({}, plan("create"), *map(block, drafts))
    result = await agent.prompt("Create tools/new.py")
    assert calls(result) == ["write"] and read("tools/new.py") == saved


async def test_a_file_gets_its_new_name(guide):
    agent, _ = await guide({"a.txt": "kept"}, plan("rename: a.txt to b.md"), shell=True)
    await agent.prompt("a.txt should be called b.md")
    assert read("b.md") == "kept" and not Path("a.txt").exists()


async def test_a_rename_reaches_every_caller_and_only_the_name(guide):
    files = {
        "a.py": "def go():\n    print('go on')\n\ngoal = 1\n",
        "b.py": "from a import go\ngo()\n",
        "README.md": "Here we go.\n",
    }
    steps = plan("rename: go to start in a.py", "rename: go to start in b.py")
    agent, _ = await guide(files, steps)
    assert not (await agent.prompt("go is a bad name, call it start")).error
    assert read("a.py") == "def start():\n    print('go on')\n\ngoal = 1\n"
    assert read("b.py") == "from a import start\nstart()\n" and read("README.md") == "Here we go.\n"


async def test_a_rename_leaves_a_module_of_the_same_name_and_strangers_alone(guide):
    files = {"go.py": "def go(): ...\n", "b.py": "from go import go\n", "c.py": "go = 1\n"}
    agent, _ = await guide(files, plan("rename: go to start"), says(new="start"))
    await agent.prompt("Rename go to start in go.py")
    assert [*map(read, files)] == ["def start(): ...\n", "from go import start\n", "go = 1\n"]


async def test_a_rename_that_the_model_tears_in_two_is_still_one(guide):
    agent, _ = await guide({"a.py": TWO}, plan("rename: one", "rename: number_one"))
    await agent.prompt("rename one to number_one")
    assert read("a.py") == TWO.replace("one", "number_one")


async def test_a_rename_does_not_take_a_name_that_is_in_use(guide):
    agent, _ = await guide({"a.py": TWO}, plan("rename: one to two"), says(new="two"))
    assert "already in use" in (await agent.prompt("Rename one to two")).error


FAILING = {"a.sh": "N=0\n", "test_a.sh": "source ./a.sh\n[ $N = 2 ]\n"}
RUN_TEST = says(command="bash test_a.sh")


@pytest.mark.parametrize(
    "replies",
    [
        [plan("run", "bug")],
        [plan("bug")],
        [plan("run")],
        [plan("change")],
    ],
)
async def test_a_failing_test_is_run_again_until_the_code_is_right(guide, replies):
    tries = map(block, ["N=1", "N=1", "N=2"])
    agent, _ = await guide(FAILING, *replies, RUN_TEST, *tries, shell=True)
    result = await agent.prompt("test_a.sh fails. Fix it.")
    assert calls(result) == ["bash", "read", "edit", "bash", "edit", "bash"]
    assert not result.error and read("test_a.sh") == FAILING["test_a.sh"]


async def test_a_test_is_changed_if_the_user_asks_for_that(guide):
    replies = [block("[ $N = 0 ]")]
    agent, _ = await guide(FAILING, plan("change"), *replies)
    await agent.prompt("test_a.sh should expect 0")
    assert "= 0" in read("test_a.sh")


async def test_a_test_that_goes_on_failing_leaves_no_wrong_try_behind(guide):
    agent, _ = await guide(FAILING, plan("bug"), RUN_TEST, block("N=7"), shell=True)
    result = await agent.prompt("test_a.sh fails. Fix it.")
    assert "`bash test_a.sh` still failed" in result.error and read("a.sh") == "N=0\n"


async def test_the_projects_check_sends_the_model_back_to_work(guide):
    replies = [plan("change"), block("N = 2"), block("N = 2"), block("N = 3")]
    agent, model = await guide({"a.ini": "N = 1\n"}, *replies, check="grep 3 a.ini", shell=True)
    assert not (await agent.prompt("Set N to 2 in a.ini")).error
    assert read("a.ini") == "N = 3\n" and "grep 3" in asked(model)


async def test_each_of_several_attempts_starts_afresh(guide):
    replies = [plan("change"), *["No."] * 4, plan("change"), block("N = 3")]
    agent, _ = await guide(
        {"a.ini": "N = 1\n"}, *replies, check="grep 3 a.ini", attempts=2, shell=True
    )
    assert not (await agent.prompt("Set N to 3 in a.ini")).error and read("a.ini") == "N = 3\n"


async def test_a_command_is_run_and_its_result_is_read(guide):
    replies = [says(command="nosuch a.sh"), says(command="sh a.sh"), "It is 42."]
    files = {"a.sh": "echo $((6 * 7))\n"}
    agent, model = await guide(
        files, plan("run: a.sh", "question: the number"), *replies, shell=True
    )
    result = await agent.prompt("Run a.sh and tell me the number")
    assert result.text.startswith("It is 42.") and "\n42\n" in asked(model)


async def test_tests_that_pass_are_no_reason_to_change_anything(guide):
    agent, _ = await guide({"a.py": TWO}, plan("run", "bug"), says(command="true"), shell=True)
    result = await agent.prompt("Run the tests and fix any failure")
    assert not result.error and "edit" not in calls(result)


@pytest.mark.parametrize(
    "replies",
    [
        ["Sure!"] * 4,
        [plan("question"), *[""] * 4],
        [plan("question"), *[AssistantMessage([Text("It is")], stop_reason="max_tokens")] * 4],
        [plan("question"), ProviderError("Down.", status=401)],
    ],
)
async def test_no_usable_plan_or_answer_fails_the_run(guide, replies):
    agent, _ = await guide({"a.py": TWO}, *replies)
    assert (await agent.prompt("What is in a.py?")).exit_code == 1


async def test_a_question_finds_its_file_and_a_made_up_number_is_not_shown(guide):
    files = {f"m{n}.py": "import os\n" for n in range(5)} | {"net/listen.py": "PORT = 81\n"}
    agent, model = await guide(files, plan("shout"), f"Sure: {plan('question')}", "8080", "81")
    events = []
    agent.subscribe(events.append)
    result = await agent.prompt("Which port is used?")
    assert (set(calls(result)), result.text) == ({"read"}, "81") and "PORT = 81" in asked(model)
    updates = [event.stream_event for event in events if isinstance(event, MessageUpdate)]
    assert "".join(u.delta for u in updates if isinstance(u, TextDelta | ThinkingDelta)) == "81"


async def test_a_follow_up_goes_to_the_same_file(guide):
    files = {f"m{n}.py": "x = 0\n" for n in range(5)} | {"a.py": "N = 1\n"}
    replies = [plan("change"), block("N = 2"), plan("change"), block("N = 3")]
    agent, model = await guide(files, *replies)
    await agent.prompt("Set N to 2 in a.py")
    await agent.prompt("No, make it 3")
    assert read("a.py") == "N = 3\n"
    assert "Set N to 2" in model.side_requests[-1].messages[-1].text


async def test_an_ignored_file_is_opened_only_at_the_models_wish(guide):
    files = {".gitignore": "own.ini\n", "own.ini": "n = 1\n"}
    agent, model = await guide(files, plan("change"), says(read="yes"), block("n = 2"))
    await agent.prompt("Set n to 2 in own.ini")
    assert read("own.ini") == "n = 2\n" and "n = 1" not in model.side_requests[1].messages[-1].text


@pytest.mark.parametrize("prompt", ["What is the token?", "What is in .env, own.txt and link.txt?"])
async def test_ignored_files_and_credentials_are_never_picked(guide, prompt):
    def declines(request):
        return says(read="no") if request.answer_schema else "I cannot tell."

    files = dict.fromkeys([".env", "own.txt", "build/token.txt", "token.pem"], "token = HIDDEN\n")
    files |= {".gitignore": "own.txt\nbuild/\n", "key.txt": "-----BEGIN PRIVATE KEY token HIDDEN"}
    agent, model = await guide(files, plan("question"), *[declines] * 4)
    Path("link.txt").symlink_to("own.txt")
    result = await agent.prompt(prompt)
    assert result.text == "I cannot tell." and "HIDDEN" not in asked(model)
    assert "HIDDEN" not in repr(result.messages)


@pytest.mark.parametrize("kind", ["question", "change"])
async def test_a_file_that_the_rules_deny_is_not_shown(guide, kind):
    agent, model = await guide({"a.txt": "HIDDEN"}, plan(kind), "No.", deny=["read(a.txt)"])
    result = await agent.prompt("Look at a.txt")
    assert "HIDDEN" not in asked(model) + repr(result.messages)


async def test_a_refused_edit_ends_the_job(guide):
    agent, _ = await guide(
        {"a.py": TWO}, plan("bug"), block(ONE), permissions="ask", ui=RecordingUI("n")
    )
    result = await agent.prompt("Fix one() in a.py")
    assert "not done" in result.error and read("a.py") == TWO


async def test_instructions_and_attachments_reach_the_model(guide):
    agent, model = await guide({"a.py": TWO, "AGENTS.md": "Use tabs."}, plan("bug"), block(ONE))
    await agent.prompt("Fix one() in a.py", [Text("It must give 1.")])
    assert "Use tabs." in model.side_requests[1].system and "It must give 1." in asked(model)


async def test_a_schema_shapes_the_last_words_and_its_repair_is_no_new_job(guide):
    schema = {"type": "object", "required": ["ok"]}
    files = {"a.py": TWO, "s.json": json.dumps(schema)}
    agent, model = await guide(files, plan("bug"), block(ONE), "{}", says(ok=True), schema="s.json")
    result = await agent.prompt("Fix one() in a.py")
    assert (calls(result), result.text) == (["read", "edit"], '{"ok": true}')
    last = model.side_requests[-1]
    assert last.answer_schema == schema and "'ok' is a required" in last.messages[-1].text
