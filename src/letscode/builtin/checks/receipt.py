"""The receipt as the user reads it."""

import itertools
import os
from collections.abc import Iterator

from letscode import (
    Attempt,
    CheckResult,
    Proof,
    RanCommand,
    Receipt,
    command_line,
    one_line,
    plural,
)
from letscode.util.text import some_of

_MAX_ROWS = 20
_VERDICTS = {
    "proven": "Proven: the check fails without the changes to the code, and passes with them",
    "weakened": "Not proven: the check passes only because the tests were changed",
    "refused": "Nothing was done: every change or command was refused",
    "untested": "Nothing was run to test the last change",
}
_OLD_TESTS = {
    "pass": "The check also passes with these as they were",
    "fail": "The check fails with these as they were",
    "not shown": "Not proven, as these were changed and could not be tried as they were",
}
_NEW_TESTS = {
    "pass": "The check passes with these new tests on the old code too",
    "fail": "New tests fail on the old code",
    "not shown": "Not shown whether new tests fail on the old code",
}


def is_alarming(receipt: Receipt) -> bool:
    is_bad = receipt.verdict in ("failed", "weakened", "refused")
    in_doubt = receipt.proof and receipt.proof.in_doubt
    return bool(is_bad or in_doubt or receipt.warnings or receipt.lost)


def receipt_text(receipt: Receipt) -> str:
    lines = [*_file_rows(receipt)]
    if receipt.uncertain:
        lines.append(f"  Not proven to be this run's work: {some_of(receipt.uncertain)}")
    if receipt.lost:
        lines.append(f"  Gone, with no copy for /undo: {some_of(receipt.lost)}")
    if receipt.git:
        lines.append(f"  Git: {some_of(receipt.git, separator='; ')}")
    if len(receipt.commands) > _MAX_ROWS:
        lines.append(f"  … {len(receipt.commands) - _MAX_ROWS:,} earlier commands")
    lines += map(_command_row, receipt.commands[-_MAX_ROWS:])
    if receipt.check:
        lines.append(_check_row(receipt.check, receipt.proof))
    if receipt.proof:
        lines += (f"  {one_line(row, 1000)}" for row in _proof_rows(receipt.proof))
    if receipt.verdict == "not shown" and receipt.proof:
        lines.append(f"  Proof not shown: {one_line(receipt.proof.reason, 500)}")
    elif receipt.verdict in _VERDICTS:
        lines.append(f"  {_VERDICTS[receipt.verdict]}")
    lines += (f"  Attempt {n}: {_attempt_row(each)}" for n, each in enumerate(receipt.attempts, 1))
    return "\n".join(lines + [f"  Warning: {warning}" for warning in receipt.warnings])


def _file_rows(receipt: Receipt) -> Iterator[str]:
    """List the files. Those that git ignores come last, and share one row unless they are gone."""
    files = [file for file in receipt.files if not file.ignored or file.change == "deleted"]
    ignored = [file.path for file in receipt.files if file not in files]
    count = len(files) if ignored else receipt.file_count
    yield f"Receipt: {plural(count, 'file')} changed"
    yield from (f"  {file.row()}" for file in files[:_MAX_ROWS])
    if count > _MAX_ROWS:
        yield f"  … and {count - _MAX_ROWS:,} more; see /diff"
    if ignored:
        others = plural(receipt.file_count - count, "file")
        yield f"  Also changed, and ignored by git: {some_of([*_places(ignored)])} ({others})"


def _places(paths: list[str]) -> Iterator[str]:
    """Name the narrowest place in each top folder, as git may ignore only a part of that."""
    for _, group in itertools.groupby(sorted(paths), lambda path: path.partition("/")[0]):
        place = os.path.commonpath(list(group))
        yield place if place in paths else os.path.join(place, "")


def _check_row(check: CheckResult, proof: Proof | None) -> str:
    how = "after the last edit"
    if check.status == "failed":
        how += f" ({_ending_label(check.exit_code)})"
    elif proof and proof.old_tests in ("fail", "not shown"):
        how = "with tests that the job changed"
    return f"  Check {check.status} {how}: {command_line(check.command, 100)}"


def _proof_rows(proof: Proof) -> Iterator[str]:
    if proof.before == "fail":
        yield "The check was already failing before the run"
    if proof.old_tests:
        renames = some_of([f"{old} to {new}" for old, new in proof.renamed.items()])
        but = f", but for renaming {renames}" if renames else ""
        allowed = " (the job may change them)" if proof.allowed else ""
        yield f"{_OLD_TESTS[proof.old_tests]}{but}{allowed}: {some_of(proof.changed_tests)}"
    if proof.new_tests:
        yield f"{_NEW_TESTS[proof.new_tests]}: {some_of(proof.added_tests)}"


def _attempt_row(attempt: Attempt) -> str:
    usage = attempt.usage
    cost = "no known cost" if usage.cost_usd is None else f"${usage.cost_usd:.4g}"
    tokens = plural(usage.input_tokens + usage.output_tokens, "token")
    error = f" ({one_line(attempt.error, 200)})" if attempt.error else ""
    return f"{one_line(attempt.model, 100)}, {attempt.verdict}, {cost}, {tokens}{error}"


def _command_row(ran: RanCommand) -> str:
    label = _ending_label(ran.exit_code) if ran.state in (None, "hidden") else ran.state
    remark = "  (before a | or &)" if ran.state == "hidden" else ""
    return f"  {label:8}  $ {command_line(ran.command, 100)}{remark}"


def _ending_label(exit_code: int | None) -> str:
    return "stopped" if exit_code is None else f"exit {exit_code}"
