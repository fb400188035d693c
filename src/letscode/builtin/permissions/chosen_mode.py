"""The mode that the user switched to, which a session keeps when it is opened again."""

from letscode import Context, PermissionMode, Record
from letscode.builtin.permissions.policy import Policy

_STRICTEST_FIRST = ("plan", "ask", "auto", "yolo")


class _Choice(Record):
    """`flag` is the mode that the command line gave then, which this choice overruled."""

    kind = "chosen_mode"
    mode: PermissionMode
    flag: str = ""


class _Saved:
    mode: PermissionMode | None = None


def remember(ctx: Context) -> None:
    """Save the mode in the session, if it is not the one that the session already implies."""
    policy, saved = ctx.state(Policy), ctx.state(_Saved)
    if policy.mode != (saved.mode or policy.first_mode):
        ctx.session.append(_Choice(policy.mode, _flag(ctx)).entry())
        saved.mode = policy.mode


def restore(ctx: Context) -> None:
    """Go back to the session's last choice if it is stricter, unless a new flag says otherwise."""
    policy = ctx.state(Policy)
    choices = (_Choice.of(entry.message) for entry in reversed(list(ctx.session.entries.values())))
    choice = next(filter(None, choices), None)
    ctx.state(_Saved).mode = choice.mode if choice else None
    if not choice or _flag(ctx) not in ("", choice.flag):
        return
    if _STRICTEST_FIRST.index(choice.mode) < _STRICTEST_FIRST.index(policy.mode):
        policy.switch(choice.mode, ctx)
        ctx.ui.notify(f"This session is still in {choice.mode} mode. /permissions changes that.")


def _flag(ctx: Context) -> str:
    flags = ctx.settings.flags
    return str(flags.get("permissions") or ("yolo" if flags.get("yolo") else ""))
