"""What the model is shown. All requests start with the same examples, which a server reads once."""

import json
from collections.abc import Iterable

from letscode import LLMMessage, code_block

SYSTEM = (
    "You are a careful programmer. Do exactly what the task asks, and change nothing else. "
    "The actions are: edit (change a file), create (make a new file), rename (a name in the code), "
    "run (a shell command), read (open a file), answer (reply to the user)."
)


def file(name: str, text: str) -> str:
    return f"{name}:\n{code_block(text)}"


def command(line: str, output: str) -> str:
    return f"Output of `{line}`:\n{code_block(output)}"


def question(context: Iterable[str], task: str, *closing: str) -> str:
    return "\n\n".join([*context, "\n".join([f"Task: {task}", *closing])])


NEXT_ACTION = "Next action?"
ANSWER = "Reply to the user."


def updated(name: str) -> str:
    return f"Write the updated {name}."


def created(name: str) -> str:
    return f"Write the new file {name}."


def action(name: str, **fields: str) -> str:
    return json.dumps({"action": name, **fields})


_FIRST = "def first(s):\n    return s[0]\n"
_EXAMPLES = [
    (
        question(
            [file("cart.js", "const tax = 0.2;\nconst limit = 5;")],
            "The limit should be 8",
            updated("cart.js"),
        ),
        code_block("const tax = 0.2;\nconst limit = 8;"),
    ),
    (
        question([file("text.py", _FIRST)], "Add last(s)", updated("text.py")),
        code_block(f"{_FIRST}\ndef last(s):\n    return s[-1]"),
    ),
    (
        question([file("db.ini", "user = kim")], "Who is the database user?", NEXT_ACTION),
        action("answer"),
    ),
    (ANSWER, "The database user is kim, as set in db.ini."),
    (
        question([], "Write a script up.sh that shows the uptime", NEXT_ACTION),
        action("create", path="up.sh"),
    ),
    (
        question(
            [file("stats.py", "print(2 ** 40)")],
            "What does stats.py print when you run it?",
            NEXT_ACTION,
        ),
        action("run", command="python3 stats.py"),
    ),
    (
        question([file("ui.js", "let btn;")], "Rename btn to button everywhere", NEXT_ACTION),
        action("rename", old="btn", new="button"),
    ),
    (
        question([file("todo.txt", "milk")], "Add eggs to the list", NEXT_ACTION),
        action("edit", path="todo.txt"),
    ),
]
EXAMPLES = [
    message
    for asked, answered in _EXAMPLES
    for message in (LLMMessage.user(asked), LLMMessage.assistant(answered))
]
