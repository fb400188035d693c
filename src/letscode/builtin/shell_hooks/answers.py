"""What a hook's exit code and output mean."""

import json
import re
from typing import Any, NamedTuple

from letscode import Context, ShellHook, command_line, cut_middle, one_line, printable

MAX_TOLD_CHARS = 10_000
_MAX_BROKEN_OBJECTS = 200
_BLOCKING_EXIT_CODE = 2
_NOT_RUN_EXIT_CODES = (126, 127)  # The shell's: not executable, and not found.
_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit")
_FIELDS = {
    *("decision", "permissionDecision", "continue"),
    *("systemMessage", "additionalContext", "updatedInput"),
}
_OBJECT_START = re.compile(r'\{\s*"')
_REFUSAL = re.compile(r"decision\W+(deny|block|ask)\b", re.IGNORECASE)


class Answer(NamedTuple):
    """A hook's answer: `objection` refuses, `question` is for the user, and `halt` ends the run."""

    objection: str | None = None
    question: str | None = None
    halt: str | None = None
    context: str = ""


def name_of(hook: ShellHook) -> str:
    return f"The {hook.event} hook `{command_line(hook.command, 80)}`"


def no_answer(hook: ShellHook, why: str, ctx: Context) -> Answer:
    """Warn of a hook that failed. If it guards a call, the user decides in its place."""
    problem = f"{name_of(hook)} {why}"
    ctx.ui.notify(problem, "warning")
    return Answer(question=problem if hook.event == "PreToolUse" else None)


def answer_in(hook: ShellHook, code: int, output: str, errors: str, ctx: Context) -> Answer:
    """Read a hook's answer. A refusal counts whatever else it printed, and however it exited."""
    name = name_of(hook)
    objects, rest = _split(output)
    answer = _strictest([_from_fields(fields, name, ctx) for fields in objects])
    if code == _BLOCKING_EXIT_CODE:
        return Answer(objection=_told(errors, ctx) or answer.objection or f"{name} gave no reason.")
    if answer.objection or answer.question or answer.halt:
        return answer
    if code != 0:
        why = f"exited with code {code}. {one_line(errors, 500)}"
        if code in _NOT_RUN_EXIT_CODES or code < 0 or _REFUSAL.search(rest):
            return no_answer(hook, why, ctx)
        ctx.ui.notify(f"{name} {why}", "warning")
        return Answer()
    if hook.event in _OUTPUT_IS_CONTEXT:
        return Answer(context=_told(f"{rest}\n{answer.context}".strip(), ctx))
    if _REFUSAL.search(rest):
        return no_answer(hook, "seems to object, but its answer is not JSON.", ctx)
    return answer


def _split(output: str) -> tuple[list[dict[str, Any]], str]:
    """Separate the JSON objects that answer from the rest of the output."""
    decoder = json.JSONDecoder(strict=False)
    objects, rest = [], []
    taken = position = broken = 0
    while (found := _OBJECT_START.search(output, position)) and broken < _MAX_BROKEN_OBJECTS:
        try:
            fields, position = decoder.raw_decode(output, found.start())
        except (ValueError, RecursionError):
            position, broken = found.end(), broken + 1
            continue
        specific = fields.get("hookSpecificOutput")
        if isinstance(specific, dict) or fields.keys() & _FIELDS:
            objects.append(fields | (specific if isinstance(specific, dict) else {}))
            rest.append(output[taken : found.start()])
            taken = position
    left = "".join([*rest, output[taken:]]).strip()
    return objects, "" if left == "{}" else left


def _strictest(answers: list[Answer]) -> Answer:
    return Answer(
        objection=next((answer.objection for answer in answers if answer.objection), None),
        question=next((answer.question for answer in answers if answer.question), None),
        halt=next((answer.halt for answer in answers if answer.halt), None),
        context="\n".join(answer.context for answer in answers if answer.context),
    )


def _from_fields(fields: dict[str, Any], name: str, ctx: Context) -> Answer:
    if message := fields.get("systemMessage"):
        ctx.ui.notify(_told(message, ctx))
    if fields.get("updatedInput"):
        ctx.warn_once(f"{name} changes a call's input, which letscode does not let a hook do.")
    decisions = {str(fields.get(key)).lower() for key in ("permissionDecision", "decision")}
    given = fields.get("permissionDecisionReason") or fields.get("reason") or ""
    reason = _told(given, ctx) or name
    stops = fields.get("continue") is False
    return Answer(
        objection=reason if decisions & {"deny", "block"} else None,
        question=reason if "ask" in decisions else None,
        halt=_told(fields.get("stopReason") or f"{name} ended the run.", ctx) if stops else None,
        context=_told(fields.get("additionalContext") or "", ctx),
    )


def _told(text: object, ctx: Context) -> str:
    shown = printable(str(text)).strip()
    return cut_middle(shown, min(ctx.agent.window // 2, MAX_TOLD_CHARS))
