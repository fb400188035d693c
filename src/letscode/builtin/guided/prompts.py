"""What the model is shown. All requests start with the same examples, which a server reads once."""

import json

from msgspec.structs import replace

from letscode import Context, LLMMessage, Request, Section, code_block, cut_middle

SYSTEM = "You are a careful programmer. Do exactly what is asked, and change nothing else."
PLAN = "Request: {}\nList the steps."
COMMAND = "Task: {}\nWrite the shell command."
QUESTION = "Question: {}\nAnswer briefly, from the text above."
# These take a file's name, its code and the user's words.
CHANGE = "{}:\n{}\n\nTask: {}\nWrite the updated code."
COMMENT = "{}:\n{}\n\nTask: {}\nWrite the same code with the comment added."
ADD = "{}:\n{}\n\nTask: {}\nWrite only the new function."
FIX = "{} has a bug:\n{}\n\nBug report: {}\nWrite the fixed code."
# These take several pieces of code and the user's words.
FIND_PART = "{}\n\nTask: {}\nWrite only the one part that must change."
FIND_BUG = "One of these functions has a bug:\n{}\n\nBug report: {}\nWrite only the fixed function."


def opening(request: Request, ctx: Context) -> Request:
    """Make the start that all guided requests share.

    Of the usual prompt it keeps what the user wrote for every model. The rest is about tools.
    """
    own = Section("--system", ctx.settings.flags.get("system") or "")
    added = [s for s in request.sections if s.label.endswith((".md", "--append-system"))]
    pairs = ((LLMMessage.user(asked), LLMMessage.assistant(said)) for asked, said in _EXAMPLES)
    return replace(
        request,
        sections=[Section("base prompt", SYSTEM), own, *added],
        messages=[message for pair in pairs for message in pair],
        tools=[],
        tool_choice="none",
        thinking=request.thinking or "off",
    )


def file(name: str, text: str) -> str:
    return f"{name}:\n{code_block(text)}"


def output(command: str, text: str, chars: int) -> str:
    return f"Output of `{command}`:\n{code_block(cut_middle(text, chars))}"


def task(text: str, question: str) -> str:
    return f"Task: {text}\n{question}"


def _planned(request: str, **steps: str) -> tuple[str, str]:
    listed = [{"task": text, "kind": kind} for kind, text in steps.items()]
    return PLAN.format(request), json.dumps({"steps": listed})


_SAVE = code_block("def save(f):\n    f.flush()")
_ROWS = code_block("const rows = 5;\nconst limit = 5;")
_BATCH = file("mail.py", "BATCH = 9")
_AREA = code_block("def area(width, height):\n    return width")
_EXAMPLES = [
    _planned("Why is the list empty?", question="Tell me why the list is empty"),
    _planned("Guests get to see drafts", bug="Fix that guests see drafts"),
    _planned(
        "Can we make it blue and drop the logo?", change="Make it blue", delete="Drop the logo"
    ),
    _planned("Write up.sh, which shows the uptime", create="Create up.sh to show the uptime"),
    _planned("btn soll überall button heißen", rename="Rename btn to button"),
    _planned("check.sh fails, sort it out", run="Run check.sh", bug="Fix check.sh"),
    _planned("Busca el nombre del usuario", question="Tell me the name of the user"),
    _planned("Remark in save that disks are slow", comment="Add a note that disks are slow"),
    _planned("I paid and my order was still not sent", bug="Fix that a paid order is not sent"),
    _planned(
        "Uploads time out. Let them take 90 seconds, mail is fine",
        change="Set the upload timeout to 90",
        keep="Leave mail as it is",
    ),
    _planned("It needs a size(box)", add="Add size(box)"),
    _planned("get is vague, spell it as read_all", rename="Rename get to read_all"),
    _planned("Si falla, debe decir 'Vaya'", change="On failure say 'Vaya'"),
    _planned("get rid of old.log", run="Delete the file old.log"),
    _planned("Dates are off, day(1) is 2 here", bug="Fix day(1)"),
    (
        f"{_BATCH}\n\n{QUESTION.format('Look up how many mails go out at once')}",
        "BATCH is 9, so 9 mails go out at once.",
    ),
    (COMMAND.format("Run stats.py"), json.dumps({"command": "python3 stats.py"})),
    (CHANGE.format("cart.js", _ROWS, "The limit should be 8"), _ROWS.replace("t = 5", "t = 8")),
    (
        CHANGE.format("job.py", _SAVE, "Note in a comment that a flush is slow on old disks"),
        _SAVE.replace("f.flush", "# A flush is slow on old disks.\n    f.flush"),
    ),
    (
        FIX.format("box.py", _AREA, "A box of 2 by 4 gets an area of only 2"),
        _AREA.replace("return width", "return width * height"),
    ),
]
