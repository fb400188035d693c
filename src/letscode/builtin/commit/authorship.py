"""Who made each uncommitted change, told from how the files would be without the agent's work."""

from collections import defaultdict
from typing import Literal

from letscode import Context, LetscodeError, PastFile, UserMessage
from letscode.builtin.commit.record import Committed
from letscode.builtin.commit.repository import Change, lines_of
from letscode.workspace.files.diffs import changed_spans

Author = Literal["agent", "user", "unknown"]
Span = tuple[slice, slice]


async def pasts(last_commit: float, ctx: Context) -> dict[str, list[PastFile]] | None:
    """Give each file that the agent changed, as it was. None if there is no record of that.

    It is given from the conversation's start, and from the first prompt since the last commit,
    which may have taken the earlier work.
    """
    messages, root = ctx.session.messages, ctx.settings.project_root
    since = max([last_commit, *(m.timestamp for m in messages if Committed.of(m))])
    later = [m.id for m in messages if isinstance(m, UserMessage) and m.timestamp >= since]
    answers = [await ctx.fire("past_files", entry_id=start) for start in (None, *later[:1])]
    found = defaultdict(list)
    for files in (files for answer in answers for files in answer):
        for file in (file for file in files if file.path.is_relative_to(root)):
            found[str(file.path.relative_to(root))].append(file)
    return found if any(answers) else None


def authors(change: Change, spans: list[Span], files: list[PastFile]) -> list[Author]:
    """Say who made each of the `spans`. It is the agent's if any of the past `files` shows that."""
    views = [_authors(change, spans, file) for file in files] or [["unknown"] * len(spans)]
    return [
        "agent" if "agent" in said else "unknown" if "unknown" in said else "user"
        for said in zip(*views, strict=True)
    ]


def _authors(change: Change, spans: list[Span], file: PastFile) -> list[Author]:
    try:
        content = None if file.mode is None else file.read()
    except LetscodeError:
        return ["unknown"] * len(spans)
    own: Author = "agent" if file.proven and not file.edited_since else "unknown"
    if content == change.before:
        return [own] * len(spans)
    committed, past = lines_of(change.before), lines_of(content)
    work = changed_spans(past, lines_of(change.after))
    replaced = {(come.start, come.stop): past[gone] for gone, come in work}
    touched = {place for _, come in work for place in _places(come)}

    def author(gone: slice, come: slice) -> Author:
        if replaced.get((come.start, come.stop)) == committed[gone]:
            return own
        return "user" if touched.isdisjoint(_places(come)) else "unknown"

    return [author(*span) for span in spans]


def _places(span: slice) -> range:
    """Number the gaps around a span's lines, so that a deletion has a place too."""
    return range(span.start, span.stop + 1)
