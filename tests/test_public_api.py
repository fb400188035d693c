"""Public names and signatures are a promise. Lines may be added to the pinned file, never changed.

`python -m tests.test_public_api` prints today's.
"""

import inspect
import re

import msgspec

import letscode
import letscode.testing
from letscode.core import hookspecs
from tests.support import FIXTURES, ROOT


def signature(function):
    """Without annotations, whose spelling differs between Python versions."""
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values()]
    text = str(inspect.Signature(bare))
    return text + (" async" if inspect.iscoroutinefunction(function) else "")


def describe(name, value):
    yield name + (signature(value) if inspect.isfunction(value) else "")
    if not inspect.isclass(value):
        return
    if issubclass(value, msgspec.Struct):
        keywords = [f for f in value.__struct_fields__ if f not in value.__match_args__]
        yield f"{name}({', '.join([*value.__match_args__, *(f'{f}=' for f in keywords)])})"
    members = {}
    for base in value.__mro__[::-1]:
        if base.__module__.startswith("letscode"):
            members |= inspect.get_annotations(base) | dict(vars(base))
    for key, member in members.items():
        if inspect.isfunction(member) and member.__module__.startswith("letscode"):
            if key == "__init__" or not key.startswith("_"):
                yield f"{name}.{key}{signature(member)}"
        elif not key.startswith("_") and key not in getattr(value, "__struct_fields__", ()):
            yield f"{name}.{key}"


def public_api():
    hooks = [name for name in vars(hookspecs) if name.startswith("letscode_")]
    homes = {"": letscode, "testing.": letscode.testing}
    named = {p + n: getattr(module, n) for p, module in homes.items() for n in module.__all__}
    named |= {name: getattr(hookspecs, name) for name in hooks}
    return sorted(line for name, value in named.items() for line in describe(name, value))


def test_the_public_api_is_as_pinned():
    assert public_api() == (FIXTURES / "public_api.txt").read_text().splitlines()


def test_packages_import_only_the_public_api():
    files = list(ROOT.glob("plugins/*/**/*.py"))
    private = re.compile(r"(?:from|import) letscode\.(?!testing )")
    assert files and not [file for file in files if private.search(file.read_text())]


if __name__ == "__main__":
    print(*public_api(), sep="\n")
