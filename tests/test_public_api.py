"""Public names and signatures are a promise.

public_api.txt pins today's, so that no change goes unseen, and `make api` writes it anew.
"""

import ast
import inspect
import re

import msgspec

import letscode
import letscode.testing
from letscode.core import hookspecs
from tests.support import FIXTURES, ROOT

SHARED = ("letscode.util", "letscode.core", "letscode.workspace")
CONFIGURE_THE_PROGRAM = {"models", "stats", "warm_cache", "doctor", "trust", "configure"}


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
        fields = [f for f in value.__struct_fields__ if not f.startswith("_")]
        keywords = [f for f in fields if f not in value.__match_args__]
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


def public_values():
    hooks = [name for name in vars(hookspecs) if name.startswith("letscode_")]
    homes = {"": letscode, "testing.": letscode.testing}
    named = {p + n: getattr(module, n) for p, module in homes.items() for n in module.__all__}
    return named | {name: getattr(hookspecs, name) for name in hooks}


def public_api():
    return sorted(line for named in public_values().items() for line in describe(*named))


def private_imports(file, *allowed):
    found = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level > 1:
            found.add("letscode" + "." * node.level)
        elif isinstance(node, ast.ImportFrom):
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
    public = {f"letscode.{name}" for name in (*letscode.__all__, "__version__")}
    prefixes = tuple(f"{package}." for package in allowed)
    inside = {name for name in found - public if name.startswith("letscode.")}
    return {name for name in inside if not f"{name}.".startswith(prefixes)}


def test_the_public_api_is_as_pinned():
    assert public_api() == (FIXTURES / "public_api.txt").read_text().splitlines()


def test_packages_import_only_the_public_api():
    files = list(ROOT.glob("plugins/*/**/*.py"))
    found = {file: names for file in files if (names := private_imports(file, "letscode.testing"))}
    assert files and not found


def test_built_in_plugins_import_only_the_public_api_and_the_shared_folders():
    folder = ROOT / "src/letscode/builtin"
    files = {
        file: file.relative_to(folder).parts[0].removesuffix(".py") for file in folder.rglob("*.py")
    }
    offenders = {
        name
        for file, name in files.items()
        if private_imports(file, f"letscode.builtin.{name}", *SHARED)
    }
    assert offenders == CONFIGURE_THE_PROGRAM


def test_no_module_replaces_a_function_of_its_package_when_it_is_imported():
    clashes = [
        f"{file.parent.name}.{name}"
        for pattern in ("src/**/__init__.py", "plugins/*/src/**/__init__.py")
        for file in ROOT.glob(pattern)
        for name in re.findall(r"^(?:async def |def |class )?(\w+)[ (:]", file.read_text(), re.M)
        if file.with_name(f"{name}.py").exists() or file.with_name(name).is_dir()
    ]
    assert not clashes


if __name__ == "__main__":
    print(*public_api(), sep="\n")
