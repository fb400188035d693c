"""What the model is shown. All requests start with the same examples, which a server reads once."""

import json

from msgspec.structs import replace

from letscode import Context, LLMMessage, Request, Section, code_block, cut_middle

SYSTEM = "You are a careful programmer. Do exactly what is asked, and change nothing else."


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


def plan(request: str) -> str:
    return f"Request: {request}\nList the steps."


def task(text: str, question: str) -> str:
    return f"Task: {text}\n{question}"


def command(text: str) -> str:
    return task(text, "Write the shell command.")


def change(name: str, code: str, text: str) -> str:
    return f"{file(name, code)}\n\n{task(text, 'Write the updated code.')}"


def fix(name: str, code: str, report: str) -> str:
    return f"{name} has a bug:\n{code_block(code)}\n\nBug report: {report}\nWrite the fixed code."


def _planned(request: str, *steps: tuple[str, str]) -> tuple[str, str]:
    listed = [{"kind": kind, "task": text} for kind, text in steps]
    return plan(request), json.dumps({"steps": listed})


_SAVE = "def save(f):\n    f.flush()"
_AREA = "def area(width, height):\n    return width"
_EXAMPLES = [
    _planned("Why is the list empty?", ("question", "Why is the list empty?")),
    _planned("Guests get to see drafts", ("bug", "Guests get to see drafts")),
    _planned(
        "Can we make the title blue and drop the footer?",
        ("change", "Make the title blue"),
        ("delete", "Drop the footer"),
    ),
    _planned("Write up.sh, which shows the uptime", ("create", "Write up.sh to show the uptime")),
    _planned("btn soll überall button heißen", ("rename", "Rename btn to button")),
    _planned("check.sh fails, sort it out", ("run", "Run check.sh"), ("bug", "check.sh fails")),
    _planned("Dime el nombre del usuario", ("question", "Tell me the name of the user")),
    _planned("Give save() a docstring", ("add", "Add a docstring to save()")),
    _planned("Si falla, debe decir 'Vaya'", ("change", "On failure say 'Vaya'")),
    _planned("get rid of old.log", ("run", "Delete the file old.log")),
    _planned("Dates are off, day(1) is 2 here", ("bug", "day(1) is wrong")),
    (command("Run stats.py"), json.dumps({"command": "python3 stats.py"})),
    (
        change("cart.js", "const rows = 5;\nconst limit = 5;", "The limit should be 8"),
        code_block("const rows = 5;\nconst limit = 8;"),
    ),
    (
        change("job.py", _SAVE, "Note in a comment that a flush is slow on old disks"),
        code_block(_SAVE.replace("f.flush", "# A flush is slow on old disks.\n    f.flush")),
    ),
    (
        fix("box.py", _AREA, "A box of 2 by 4 gets an area of only 2"),
        code_block(f"{_AREA} * height"),
    ),
]
