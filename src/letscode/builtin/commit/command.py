"""The course of `/commit`: choosing the changes, agreeing on a message, and committing."""

import asyncio
import contextlib

from letscode import (
    Context,
    GitError,
    LetscodeError,
    PastFile,
    named_like_a_secret,
    one_line,
    plural,
    terminal_lender,
)
from letscode.builtin.commit.authorship import Span, authors, pasts
from letscode.builtin.commit.message import draft_message
from letscode.builtin.commit.record import Committed
from letscode.builtin.commit.repository import Change, Repository, lines_of
from letscode.workspace.files.credentials import withheld
from letscode.workspace.files.diffs import changed_spans, unified_diff

_NOTHING = "This conversation has no changes to commit. /commit leaves your own to you."


async def commit_own_changes(wishes: str, ctx: Context, *, confirmed: bool) -> None:
    if not ctx.agent.local:
        raise LetscodeError("/commit works only on this machine. Ask the model to commit.")
    repository = await asyncio.to_thread(Repository, ctx.settings.project_root)
    changed = await asyncio.to_thread(repository.changed)
    work = await pasts(await asyncio.to_thread(repository.head_time), ctx)
    if work is None:
        ctx.ui.notify("There is no full record of what the agent changed.", "warning")
        work = {name: [] for name in changed}
    seen = [await asyncio.to_thread(repository.change_of, n) for n in changed if n in work]
    parts = [await _own_part(change, work[change.name], ctx, confirmed) for change in seen]
    if not (changes := [part for part in parts if part]):
        raise LetscodeError(_NOTHING)
    _tell_what_is_left_out(changed, changes, ctx)
    unseen = await withheld([change.name for change in changes], ctx)
    for_the_model = [change for change in changes if change.name not in unseen]
    message: str | None = await draft_message(_diff(for_the_model), wishes, ctx)
    if not confirmed:
        message = await _approved(message or "", changes, ctx)
    if not message:
        ctx.ui.notify("Nothing was committed.")
        return
    for change in seen:
        if await asyncio.to_thread(repository.change_of, change.name) != change:
            raise LetscodeError(f"{change.name} has changed meanwhile. Run /commit again.")
    await _commit(repository, changes, message, ctx)


async def _own_part(
    change: Change, past: list[PastFile], ctx: Context, confirmed: bool
) -> Change | None:
    """Cut a file's change down to the agent's part, and ask about what the records leave open."""
    old, new = lines_of(change.before), lines_of(change.after)
    # The same lines mean that only the mode has changed, or that the file is empty.
    spans = changed_spans(old, new) or [(slice(0, len(old)), slice(0, len(new)))]
    made_by = await asyncio.to_thread(authors, change, spans, past)
    if named_like_a_secret(change.name):
        made_by = ["user" if author == "user" else "unknown" for author in made_by]

    def with_spans(chosen: list[Span]) -> Change:
        if len(chosen) == len(spans):
            return change
        lines = list(old)
        for gone, come in reversed(chosen):
            lines[gone] = new[come]
        return change._replace(after="".join(lines).encode(errors="surrogateescape"), whole=False)

    chosen = []
    for span, author in zip(spans, made_by, strict=True):
        in_doubt = author == "unknown" and not confirmed
        if author == "agent" or (in_doubt and await _is_wanted(with_spans([span]), ctx)):
            chosen.append(span)
    return with_spans(chosen) if chosen else None


async def _is_wanted(part: Change, ctx: Context) -> bool:
    doubt = "is named like a secret" if named_like_a_secret(part.name) else "may hold your own work"
    question = f"This change to {part.name} {doubt}. Commit it too?"
    return await ctx.ui.confirm(question, detail=_diff([part]), format="diff")


def _tell_what_is_left_out(changed: list[str], changes: list[Change], ctx: Context) -> None:
    whole = {change.name: change.whole for change in changes}
    left = [n if n not in whole else f"a part of {n}" for n in changed if not whole.get(n)]
    if left:
        ctx.ui.notify(f"Left out, as not known to be the agent's: {one_line(', '.join(left), 400)}")


async def _approved(message: str, changes: list[Change], ctx: Context) -> str | None:
    if not ctx.ui.interactive:
        ctx.ui.show(message)
        raise LetscodeError("Nobody is here to approve this message. Use /commit --yes.")
    names = one_line(", ".join(change.name for change in changes), 300)
    options = {"y": "Yes", "e": "Edit the message", "d": "Show the diff", "n": "No"}
    while message.strip():
        match await ctx.ui.select(f"Commit {names} with this message?", options, detail=message):
            case "y":
                return message
            case "e":
                edited = await ctx.ui.edit(f"{message}\n", suffix=".txt")
                message = message if edited is None else edited.strip()
            case "d":
                ctx.ui.show(_diff(changes), "diff")
            case _:
                break
    return None


async def _commit(
    repository: Repository, changes: list[Change], message: str, ctx: Context
) -> None:
    lender = terminal_lender(ctx.ui)  # Signing may ask for a passphrase.
    try:
        async with lender() if lender else contextlib.nullcontext():
            clashes = await asyncio.to_thread(repository.commit, changes, message)
    except GitError as error:
        raise LetscodeError(
            f"git refused the commit:\n{error}\n\nThe message was:\n{message}"
        ) from None
    head = one_line(await asyncio.to_thread(repository.head), 200)
    ctx.session.append(Committed(head).entry())
    ctx.ui.notify(f"Committed {plural(len(changes), 'file')}: {head}")
    for name in clashes:
        ctx.ui.notify(f"What you staged in {name} lacks this commit. Stage it again.", "warning")


def _diff(changes: list[Change]) -> str:
    return "".join(
        f"Deleted: {c.name}\n" if c.after is None else unified_diff(c.name, c.before, c.after)
        for c in changes
    )
