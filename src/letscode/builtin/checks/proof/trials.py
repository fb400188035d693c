"""The trials of a job whose check has passed. Each runs the check in a copy of the project."""

import asyncio
import re
from collections.abc import Callable
from typing import NamedTuple

from letscode import (
    CommandResult,
    Context,
    FileChanges,
    LetscodeError,
    Proof,
    Verdict,
    describe_error,
)
from letscode.builtin.checks.config import Config
from letscode.builtin.checks.proof.changes import Changes, Files
from letscode.builtin.checks.proof.conventions import Conventions

_MAX_NAMES = 200
_MAX_OUTPUT_CHARS = 200_000
_FAILURE_MARK = re.compile(r"\b(FAIL|FAILED|ERROR|not ok)\b|[×✕✗✖●]")


class Finding(NamedTuple):
    """What the trials showed. `output` is that of the original tests, if they failed."""

    verdict: Verdict
    proof: Proof | None = None
    output: str = ""


class Trials:
    def __init__(self, config: Config, ctx: Context) -> None:
        self._config, self._ctx = config, ctx
        self._root = ctx.settings.project_root
        self._conventions = Conventions(config.command, ctx.env.cwd, self._root, config.test_files)
        self._proof = Proof()
        self._copy_is_sound = False

    async def judge(self, start: str, listed: FileChanges, *, failed_before: bool) -> Finding:
        """Judge the work since the entry `start`, of which `listed` is this run's part."""
        answers = await self._ctx.fire("past_files", entry_id=start)
        if not answers:
            return self._untried(listed, "there is no record of the files as they were")
        proof = self._proof
        try:
            changes = await asyncio.to_thread(Changes, answers[0], self._root, self._conventions)
        except (LetscodeError, OSError) as error:
            return self._untried(listed, describe_error(error))
        proof.changed_tests = changes.changed_tests[:_MAX_NAMES]
        proof.added_tests = changes.added_tests[:_MAX_NAMES]
        proof.before = "fail" if failed_before else None
        try:
            return await self._try(changes)
        except (LetscodeError, OSError) as error:
            proof.reason = describe_error(error)
            proof.old_tests = proof.old_tests or ("not shown" if proof.changed_tests else None)
            proof.allowed |= proof.old_tests == "not shown" and self._config.allow_test_changes
            proof.new_tests = proof.new_tests or ("not shown" if proof.added_tests else None)
            return Finding("not shown", proof)

    def _untried(self, listed: FileChanges, reason: str) -> Finding:
        """With nothing to compare, go by the files' names."""
        old = [file.path for file in listed.files if file.change != "added"]
        names = dict.fromkeys([*old, *listed.uncertain])
        proof = Proof(reason=reason)
        if tests := [name for name in names if self._conventions.role_of(name) != "code"]:
            proof.changed_tests, proof.old_tests = tests, "not shown"
            proof.allowed = self._config.allow_test_changes
        return Finding("not shown", proof)

    async def _try(self, changes: Changes) -> Finding:
        proof = self._proof
        if proof.changed_tests:
            failure = await self._failure("with the tests as they were", changes.old_tests)
            if changes.has_built_tests and not failure:
                await self._confirm_use("tests", changes.spoiled_tests)
            proof.old_tests, proof.renamed = "fail" if failure else "pass", changes.renamed
            proof.allowed = bool(failure) and self._config.allow_test_changes
            if failure and not proof.allowed:
                proof.added_tests = []
                return Finding("weakened", proof, failure.output)
        if proof.added_tests:
            return Finding(await self._try_new_tests(changes), proof)
        if proof.before and changes.has_code and proof.old_tests != "fail":
            return Finding("proven", proof)
        return Finding("passed", None if proof == Proof() else proof)

    async def _try_new_tests(self, changes: Changes) -> Verdict:
        proof, failure = self._proof, None
        if changes.has_code:
            failure = await self._failure("with the new tests on the old code", changes.old_code)
            if not failure:
                await self._confirm_use("code", changes.spoiled_code)
        if proof.before is None:
            failed = await self._failure("as the project was", changes.everything_old)
            proof.before = "fail" if failed else "pass"
        if failure is None:
            proof.new_tests = "pass"
            if proof.before == "fail" and proof.old_tests is None:
                raise LetscodeError(
                    "the added tests, and no change to the code, made the check pass"
                )
            return "passed"
        is_theirs = proof.before == "pass" or _names_a_failure(failure.output, changes.new_cases)
        proof.new_tests = "fail" if is_theirs else "not shown"
        proof.reason = "" if is_theirs else "the check fails there with or without them"
        return "proven"

    async def _confirm_use(self, what: str, spoiled: Callable[[], Files]) -> None:
        """Make sure that a pass was not that of something else, such as an earlier build."""
        if spoiled() and not await self._failure(f"with the changed {what} broken", spoiled):
            raise LetscodeError(f"the check passes even with the changed {what} broken")

    async def _failure(self, what: str, files: Callable[[], Files]) -> CommandResult | None:
        """Run one trial. A failure counts only once the check has passed in an unchanged copy."""
        result = await self._run(what, files)
        if result.exit_code == 0:
            # Tests that cannot reach their database often skip themselves.
            if port := next((r for r in result.refusals if r.startswith("port ")), None):
                raise LetscodeError(f"in a copy of the project, {_refused(port)}")
            return None
        if not self._copy_is_sound:
            control = await self._run("as the project is now", dict)
            if control.exit_code != 0:
                refused = "".join(f", where {_refused(r)}" for r in control.refusals[:1])
                raise LetscodeError(f"the check does not pass in a copy of the project{refused}")
            self._copy_is_sound = True
        return result

    async def _run(self, what: str, files: Callable[[], Files]) -> CommandResult:
        from letscode.workspace.copies.command import run_in_copy

        self._ctx.ui.notify(f"Checking in a copy, {what}.")
        return await run_in_copy(
            self._ctx.agent,
            self._config.command,
            await asyncio.to_thread(files),
            timeout=self._config.timeout,
            max_chars=_MAX_OUTPUT_CHARS,
        )


def _names_a_failure(output: str, cases: list[str]) -> bool:
    """Say whether the runner reports one of `cases` as failed."""
    failures = "\n".join(filter(_FAILURE_MARK.search, output.splitlines()))
    return any(
        re.search(rf"[\s:]{re.escape(case)}($|[\[/]| [-(\d.])", failures, re.M) for case in cases
    )


def _refused(what: str) -> str:
    remedy = "; to allow that, set proof_network = true under [checks]"
    return f"the sandbox refused {what}{remedy if 'network is off' in what else ''}"
