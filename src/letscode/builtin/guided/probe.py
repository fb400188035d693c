"""What is run before and after a change, to tell whether it holds."""

import ast
import contextlib
import re
import shlex
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

from letscode import LetscodeError, one_line
from letscode.builtin.guided import words
from letscode.builtin.guided.job import Job, Ran
from letscode.builtin.guided.places import Source, defined_in

_SECONDS = 20
# Python may have loaded a module of its own by that name already.
_IMPORT = """import importlib, sys; sys.path.insert(0, {0!r})
for n in [n for n in sys.modules if n.split('.')[0] == {1!r}.split('.')[0]]: del sys.modules[n]
m = importlib.import_module({1!r})"""
_TRY = """
try: print('=>', repr(eval({!r}, vars(m))))
except Exception as error: print('=>', 'raises', type(error).__name__, error)"""
_CRASH = re.compile(r'File "(.*)", line \d+, in <module>\n(?: .*\n)*(\S.*)')
_RESULT = re.compile(r"(?m)^=> (.*)")


class Probe:
    """The failing `test` if there is one. For Python, else, the import and the user's examples."""

    def __init__(self, source: Source, request: str, job: Job, test: Ran | None = None) -> None:
        self._source, self._request, self._job, self._command = source, request, job, ""
        self.failure, self.is_a_test = test, bool(test)
        self.examples: dict[str, str] = {}
        """What each call gave before the change."""

    async def try_first(self) -> bool:
        """See how the file does unchanged, and say whether a run can tell if a change is right."""
        job, path = self._job, PurePosixPath(self._source.name)
        if not self.failure and (crash := _CRASH.search(self._request)):
            for script in job.project.named_in(crash[1]):
                ran = await self._run_if_allowed(f"./{script}")
                self.failure = ran if ran and crash[2].strip() in ran.output else None
        module = parsed(self._source.text) if path.suffix == ".py" else None
        request = re.sub(rf"\b{re.escape(path.stem)}\.(?=\w+\()", " ", self._request[:2_000])
        calls = list(dict.fromkeys(_examples(request, self._source)))
        if module and not self.failure and (calls or not any(map(_acts, module.body))):
            root = next(p for p in path.parents if f"{p}/__init__.py" not in job.project.names)
            name = ".".join(path.relative_to(root).with_suffix("").parts)
            script = _IMPORT.format(str(root), name) + "".join(map(_TRY.format, calls))
            if (ran := await self._run_if_allowed("-Bc", script)) and not ran.failed:
                self._command = ran.command
                self.examples = dict(zip(calls, _RESULT.findall(ran.output), strict=False))
        return bool(self.failure or self.examples)

    async def _run_if_allowed(self, *arguments: str) -> Ran | None:
        with contextlib.suppress(LetscodeError):
            if self._job.may_probe:
                return await self._job.run(shlex.join(["python3", *arguments]), timeout=_SECONDS)
        self._job.may_probe = False  # A user who has refused it is not asked again.
        return None

    async def try_again(self) -> str:
        """Say what is wrong after a change. If nothing is, note what has been checked."""
        job, request, now = self._job, words.without_frames(self._request), {}
        if self.failure:
            job.ran.append(ran := await job.run(self.failure.command))
            return f"`{ran.command}` still failed" if ran.failed else ""
        if self._command:
            if (ran := await job.run(self._command, timeout=_SECONDS)).failed:
                return "the file could no longer be imported and tried"
            now = dict(zip(self.examples, _RESULT.findall(ran.output), strict=False))
        for call in now:
            request = request.replace(call, " ")
        for call, new in now.items():
            old = self.examples[call]
            if now == self.examples or (new != old and not _is_wanted(old, new, request)):
                return f"{call} gave {new}"
        but = ", but it still imports" if self._command else ""
        tried = " ".join(f"{call} now gives {one_line(new, 200)}." for call, new in now.items())
        job.checks.append(tried or f"The change in {self._source.name} is not tested{but}.")
        return ""


def parsed(python: str) -> ast.Module | None:
    faults = (SyntaxError, ValueError, RecursionError, MemoryError)
    with contextlib.suppress(*faults), warnings.catch_warnings(action="ignore"):
        return ast.parse(python)
    return None


def _acts(node: ast.AST) -> bool:
    """Say whether a statement at the top of a module does more than define something."""
    if isinstance(node, ast.If | ast.Try) and not ast.unparse(node).startswith("if __name__"):
        return any(map(_acts, ast.iter_child_nodes(node)))
    is_a_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return is_a_call or isinstance(node, ast.While | ast.With | ast.For)


def _examples(request: str, source: Source) -> Iterator[str]:
    """Find the calls of the file's own names that the request writes out with their arguments."""
    known, taken = {defined_in(line) for line in source.lines if not line.startswith(" ")}, 0
    for found in re.finditer(r"\b(\w+)[\w.]*\((?!\)(?!\.\w))", request):
        rest = request[found.start() :].partition("\n")[0]
        calls = [rest[: end.end()] for end in re.finditer(r"[)\]](?:\.\w+)*", rest)]
        for call in reversed(calls if found[1] in known and found.start() >= taken else []):
            match parsed(call):
                case ast.Module([ast.Expr(ast.Call() | ast.Attribute() | ast.Subscript() as tree)]):
                    if {n.id for n in ast.walk(tree) if isinstance(n, ast.Name)} <= known:
                        taken = found.start() + len(call)
                        yield call
                    break


def _is_wanted(old: str, new: str, request: str) -> bool:
    """Say whether the request has the new result in it, or else gives no result but the old one."""
    plain = (words.quotes_in(new) if words.QUOTED.fullmatch(new) else [new.removesuffix(".0")])[0]
    result, asked = ("".join(words.tokens_of(text)) for text in (new, request))
    is_listed = new[:1] in "[({" and result in asked
    if is_listed or words.has_value(request, plain) or {old, new} == {"True", "False"}:
        return True
    if new.startswith("raises "):
        return new.split()[1] in request and new.split()[1] not in old
    has_others = any(not words.has_value(old, value) for value in words.values_in(request))
    return not has_others and (new != "None" or old.startswith("raises "))
