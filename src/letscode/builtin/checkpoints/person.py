"""Changes that came at a command's start or end, and yet look like a person's save."""

import os
from collections.abc import Container

from letscode.builtin.checkpoints.authorship import Timeline
from letscode.builtin.checkpoints.changes import Changes

# Long enough for the user to turn back to their editor.
_LONG_COMMAND_SECONDS = 2.0


def may_be_saved_by_hand(
    changes: Changes, timeline: Timeline, by_others: Container[bytes], by_run: Container[bytes]
) -> set[bytes]:
    """`changes` is the files that timing gives to the commands, less generated ones.

    `by_others` and `by_run` are the files that each has changed earlier in this run.
    """
    under_checks = set(filter(timeline.only_checks_explain, changes))
    # Tests may leave new files behind, but they do not rewrite the project's.
    doubted = under_checks if any(changes[path].before for path in under_checks) else set()
    for path, change in changes.items():
        if change.before is None or timeline.mentions(path):
            continue
        stands_alone = len(changes) == 1 and path not in by_run
        had_time = stands_alone and timeline.length_of_command_at(path) > _LONG_COMMAND_SECONDS
        if had_time or path in by_others or _is_open_in_an_editor(path):
            doubted.add(path)
    return doubted


def _is_open_in_an_editor(path: bytes) -> bool:
    """Vim and Emacs say so with a file beside it."""
    folder, name = os.path.split(path)
    return any(os.path.lexists(os.path.join(folder, sign % name)) for sign in (b".%s.swp", b".#%s"))
