"""What the model is shown.

All requests start with the examples of plans, which a server reads once. Those of another kind of
request follow only where they apply, since a small model copies whatever it saw last.
"""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from letscode import Context, LLMMessage, Request, Section, code_block, cut_middle

Example = tuple[str, str]
Examples = Sequence[Example]

SYSTEM = "You are a careful programmer."
PLAN = "Message to the programmer: {}\nList the tasks."
CHOICE = "Lines:\n{}\n\nTask: {}\nWhich line must change?"
TASK = "Task: {}\n{}"
COMMAND = "Task: {}\nWrite the shell command."
QUESTION, BRIEFLY = "Question: {}\n{}", "Answer briefly, from the text above."
CHANGE = "Task: {}\n\n{}\n{}"
NEW = "Write the new file {} in a code block."
UPDATE = "Write the updated code."
NUDGES = {"change": "Write the same code, but with {} in the place of one value."}
NUDGES["add"] = "Write the same code, but with {} in it."
ORDERS = {"comment": "Write only the comment.", "function": "Write the new function."}
FIX = "Bug report: {}\n\nThe bug is one small slip in this code{}\n{}\nWrite the fixed code."


def opening(request: Request, ctx: Context) -> Request:
    """Make the start that all guided requests share.

    Of the usual prompt it keeps what the user wrote for every model. The rest is about tools.
    """
    own = Section("--system", ctx.settings.flags.get("system") or "")
    added = [s for s in request.sections if s.label.endswith((".md", "--append-system"))]
    return replace(
        request,
        sections=[Section("base prompt", SYSTEM), own, *added],
        messages=as_messages(_PLANS),
        tools=[],
        tool_choice="none",
        thinking=request.thinking or "off",
    )


def as_messages(examples: Examples) -> list[LLMMessage]:
    pairs = ((LLMMessage.user(asked), LLMMessage.assistant(said)) for asked, said in examples)
    return [message for pair in pairs for message in pair]


def file(name: str, text: str) -> str:
    return f"{name}:\n{code_block(text)}"


def output(command: str, text: str, chars: int) -> str:
    return f"Output of `{command}`:\n{code_block(cut_middle(text, chars))}"


def _planned(request: str, *tasks: str) -> Example:
    return PLAN.format(request), json.dumps({"tasks": tasks})


def _changed(request: str, code: str, new: str, kind: str = "", name: str = "a.py") -> Example:
    return CHANGE.format(request, file(name, code), ORDERS.get(kind, UPDATE)), code_block(new)


def _fixed(report: str, code: str, new: str) -> Example:
    return FIX.format(report, ":", code_block(code)), code_block(new)


_PLANS = [
    _planned("Why is the list empty?", "Tell me why the list is empty"),
    _planned("Guests get to see drafts", "Fix the bug that guests see drafts"),
    _planned("Can we make it blue and drop the logo?", "Change it to blue", "Remove the logo"),
    _planned("Write up.sh to show the uptime", "Create the file up.sh to show the uptime"),
    _planned("Busca el nombre del usuario", "Tell me the name of the user"),
    _planned("btn soll button heißen", "Rename btn to button"),
    _planned("check.sh fails, sort it out", "Run check.sh", "Fix the bug that check.sh fails"),
    _planned("My boss asks, how many seats do we sell", "Tell me how many seats we sell"),
    _planned("Remark in save that disks are slow", "Add a comment in save that disks are slow"),
    _planned("The inbox is all mail I have read", "Fix the bug that the inbox shows read mail"),
    _planned(
        "Uploads time out. Let them take 90 seconds, mail is fine",
        "Change the upload time to 90 seconds",
        "Leave mail as it is",
    ),
    _planned("It needs a size(box)", "Add size(box)"),
    _planned("Si falla, debe decir 'Vaya'", "Change the failure text to 'Vaya'"),
    _planned("get rid of old.log", "Run a command to delete old.log"),
    _planned("I paid and my order was not sent", "Fix the bug that a paid order is not sent"),
]
_LOOK_UP = QUESTION.format("Look up how many go out at once", BRIEFLY)
_HI, _LATE = 'print("a")\nprint("b")', 'if late:\n    fail("No")'
_BATCH = f"{file('mail.py', 'BATCH = 9')}\n\n{_LOOK_UP}"
ANSWERS = [(_BATCH, "BATCH is 9, so 9 mails go out at once.")]
_TABLE = ("font = 12\nrows = 20\nmargin = 4", "The table is too short, show 30 at once")
CHOICES = [(CHOICE.format(*_TABLE), json.dumps({"line": "rows = 20"}))]
_RUNS = {"Run up.sh and show me": "bash up.sh", "Run stats.py": "python3 stats.py"}
COMMANDS = [(COMMAND.format(task), json.dumps({"command": run})) for task, run in _RUNS.items()]
NEW_FILES = [(TASK.format("hi.py should print a, then b", NEW.format("hi.py")), code_block(_HI))]
_CHANGES = [
    _changed("The font should be 9 points", "rows = 20", "rows = 20"),
    _changed("Say 'Card refused' instead", _LATE, _LATE.replace("No", "Card refused")),
    _changed("Carts are too small, allow 8 things", "limit = 5", "limit = 8"),
]
DRAFTS = {"change": _CHANGES, "add": _CHANGES[1:]}
DRAFTS["comment"] = [
    _changed("Note that 7 is for a week", "days = 7;", "// 7 is for a week.", "comment", "b.js"),
    _changed(
        "Pop a remark into a.py to say that we flush because power can fail",
        "def save(f):\n    f.flush()",
        "# We flush because power can fail.",
        "comment",
    ),
]
_FEE = "def fee(n):\n    return n * FEE"
DRAFTS["function"] = [_changed("Add fee(n)", "FEE = 2", _FEE, "function")]
_AREA = "def area(width, height):\n    return width"
_ENTRY = "def can_enter(user):\n    if not user.banned:\n        return False\n    return True"
_MIDDLE = "def middle(items):\n    return items[len(items) // 4]"
DRAFTS["bug"] = [
    _fixed("A box of 2 by 4 gets an area of only 2", _AREA, f"{_AREA} * height"),
    _fixed("only the people we threw out can get in", _ENTRY, _ENTRY.replace("not ", "")),
    _fixed("middle([1, 5, 9]) says 1, I expected 5", _MIDDLE, _MIDDLE.replace("4", "2")),
]
