"""Checking the arguments of `edit`, which hold one replacement or a batch."""

import contextlib
from collections.abc import Callable
from typing import Any

from letscode import Context, ToolError, from_json
from letscode.builtin.tools.held_steps import HeldSteps

MAX_EDITS = 500
Arguments = dict[str, Any]


class HeldEdits(HeldSteps[Arguments]):
    noun = "edit"
    naming_the_key = 'resume="{key}"'


def checked_batch(
    ctx: Context, given: Arguments, check_one: Callable[[Arguments], Arguments]
) -> Arguments:
    """Check one edit, or each of a batch, and add those that `resume` names.

    A batch comes back with a path in every edit, and also at the top if they all share it.
    """
    key = str(given.get("resume") or "")
    given = {name: value for name, value in given.items() if name != "resume"}
    if not key:
        edits = _checked_edits(given, check_one)
        return _as_batch(edits) if given.get("edits") else edits[0]
    corrects = any(value for name, value in given.items() if name != "path")
    corrected = _checked_edits(given, check_one) if corrects else []
    return _as_batch(ctx.state(HeldEdits).with_held(key, corrected)) | {"resume": key}


def _as_batch(edits: list[Arguments]) -> Arguments:
    paths = {edit["path"] for edit in edits}
    return {"path": paths.pop(), "edits": edits} if len(paths) == 1 else {"edits": edits}


def _checked_edits(
    given: Arguments, check_one: Callable[[Arguments], Arguments]
) -> list[Arguments]:
    outer = {key: value for key, value in given.items() if key != "edits"}
    if not given.get("edits"):
        return [check_one(outer)]
    # Some models fill in every argument, and leave those that they do not mean empty.
    edits = [check_one(outer)] if outer.get("old_string") or outer.get("new_string") else []
    shared = {k: v for k, v in outer.items() if v and k not in ("old_string", "new_string")}
    items = _items(given["edits"])
    for number, item in enumerate(items, 1):
        try:
            edits.append(_checked_item(item, shared, check_one))
        except ToolError as error:
            raise ToolError(f"Edit {number} of {len(items)}: {error}") from None
    return edits


def _items(value: Any) -> list[Arguments]:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = from_json(value)
    items = [value] if isinstance(value, dict) else value
    if not (items and isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ToolError("edits must be a list of objects with path, old_string and new_string.")
    if len(items) > MAX_EDITS:
        raise ToolError(f"One call may have {MAX_EDITS} edits.", advice="Send the rest in another.")
    return items


def _checked_item(
    item: Arguments, shared: Arguments, check_one: Callable[[Arguments], Arguments]
) -> Arguments:
    """Check one edit of a batch.

    An edit that is not complete by itself takes what it lacks from the outer arguments.
    """
    item = {key: value for key, value in item.items() if value or key != "path"}
    try:
        return check_one(item)
    except ToolError:
        return check_one(shared | item)
