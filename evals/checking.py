"""Runs a job's check in the finished project, and holds the names that a check can use.

Beside the functions here, a check has `answer`, which is the agent's last message, `before`, which
has the files as they were at the start, and the modules `ast`, `json`, `os` and `re`.
"""

import ast
import importlib
import json
import os
import re
import subprocess
import sys

before: dict[str, str] = {}


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def sh(command):
    """Give what a command prints. It must succeed."""
    return subprocess.check_output(command, shell=True, text=True, timeout=20)


def error_of(function, *arguments):
    """Give the exception that a call raises. It must raise one."""
    try:
        function(*arguments)
    except Exception as error:
        return error
    raise AssertionError(f"{function.__name__}{arguments} raised nothing")


def values(module, calls):
    """Give each call's value in a module, as text."""
    names = vars(importlib.import_module(module))
    texts = []
    for call in calls:
        try:
            texts.append(repr(eval(call, names)))
        except Exception as error:
            texts.append(f"raises {type(error).__name__}")
    return texts


def rounded(value):
    """Give a value as text, without the rounding errors in which two right solutions may differ."""
    return re.sub(r"\d+\.\d{10,}", lambda long: str(round(float(long[0]), 9)), str(value))


def only(path, *names):
    """Assert that a Python file changed only in these functions, `Class.method`s or constants.

    New imports, comments and helpers, and a change to the module's docstring, are accepted, since
    a right solution may bring them.
    """
    old, new = before[path], read(path)
    old_parts, new_parts = list(definitions(ast.parse(old))), list(definitions(ast.parse(new)))
    added = {name for name, _ in new_parts} - {name for name, _ in old_parts}
    free = {*names, *added, "import", "__doc__"}
    known = set(old.splitlines())
    rest = [
        line
        for line in _lines_outside(new, new_parts, free)
        if line in known or not line.lstrip().startswith("#")
    ]
    assert rest == _lines_outside(old, old_parts, free), f"{path} changed outside {names}"
    assert _imported(old_parts) <= _imported(new_parts), f"{path} lost an import"


def replaced(path, pattern, new):
    """Assert that a Python file's code changed by this substitution alone."""
    assert _code(read(path)) == _code(re.sub(pattern, new, before[path])), f"{path} is not as asked"


def renamed(old, new):
    """Assert that a name changed in all the Python code that had it, and that nothing else did."""
    for path, text in before.items():
        if path.endswith(".py") and old in text:
            replaced(path, rf"\b{old}\b", new)


def commented(path, pattern):
    """Assert that a Python file has the same code, and a new comment or docstring that matches."""
    old, new = before[path], read(path)
    assert _code(new) == _code(old), f"the code of {path} changed"
    known = set(old.splitlines())
    added = " ".join(line for line in new.splitlines() if line not in known)
    assert re.search(pattern, added, re.IGNORECASE), f"{path} has no such comment"


def _code(text):
    """Give a module's syntax tree as text, without its docstrings."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        match node:
            case ast.AST(body=[ast.Expr(value=ast.Constant(value=str())), *rest]):
                node.body = rest
    return ast.dump(tree)


def definitions(scope, prefix=""):
    """Give the name and the node of each part of a module that `only` can name."""
    for node in scope.body:
        match node:
            case ast.ClassDef(name=name):
                yield prefix + name, node
                yield from definitions(node, f"{prefix}{name}.")
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                yield prefix + name, node
            case ast.Expr(value=ast.Constant()):
                yield prefix + "__doc__", node
            case ast.Import() | ast.ImportFrom():
                yield "import", node


def _lines_outside(text, parts, names):
    inside = {n for name, at in parts if name in names for n in range(at.lineno, at.end_lineno + 1)}
    return [line for n, line in enumerate(text.split("\n"), 1) if n not in inside and line.strip()]


def _imported(parts):
    return {alias.name for name, node in parts if name == "import" for alias in node.names}


if __name__ == "__main__":
    check, answer, before = json.load(sys.stdin)
    sys.path[0] = os.getcwd()
    exec(check, dict(globals()))
