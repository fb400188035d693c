"""The notice that another letscode is at work in the same project."""

import contextlib

from letscode import Context, EndReason, FileLock, folder_key, hookimpl, user_folder


class _Presence:
    lock: FileLock | None = None


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    presence, root = ctx.state(_Presence), ctx.settings.project_root
    if presence.lock or ctx.settings.flags.get("subcommand") or not ctx.agent.local:
        return
    # It is only a courtesy, so a home folder that cannot be written does not stop the work.
    with contextlib.suppress(OSError):
        folder = user_folder() / "live"
        probe = FileLock(folder / folder_key(root))
        if probe.acquire(timeout=0):
            probe.release()
        else:
            ctx.ui.notify(f"Another letscode is at work in this project.{_offer(ctx)}")
        presence.lock = FileLock(folder / folder_key(root), shared=True)
        presence.lock.acquire(timeout=1)


def _offer(ctx: Context) -> str:
    if not (ctx.settings.project_root / ".git").exists():
        return ""
    how = "/worktree" if "worktree" in ctx.commands and not ctx.agent.one_shot else "--worktree"
    return f" To work apart from it, in a git worktree of your own, use {how}."


@hookimpl
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if (lock := ctx.state(_Presence).lock) and reason not in ("reset", "switch"):
        lock.release()
