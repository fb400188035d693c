"""Adding up the stored sessions, one at a time."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from msgspec import Struct, field

from letscode import (
    AssistantMessage,
    Context,
    LetscodeError,
    ReplyMeta,
    Usage,
    describe_error,
    read_session,
    session_folder,
)
from letscode.builtin.stats.side_requests import Charge, side_charges
from letscode.session.origins import Origin, folders_by_key

UNKNOWN = "unknown"


class Total(Struct):
    """Some requests, and what they used. `unpriced` counts those whose cost is unknown."""

    requests: int = 0
    unpriced: int = 0
    usage: Usage = field(default_factory=Usage)

    def add(self, usage: Usage) -> None:
        self.requests += 1
        self.unpriced += usage.cost_usd is None
        self.usage += usage


class Totals:
    """The total of everything, and under "day", "project" and "model" the totals by each."""

    def __init__(self) -> None:
        self.overall = Total()
        self.by: dict[str, dict[str, Total]] = {
            kind: defaultdict(Total) for kind in ("day", "project", "model")
        }

    def add(self, usage: Usage, **names: str) -> None:
        self.overall.add(usage)
        for kind, name in names.items():
            self.by[kind][name].add(usage)


def totals_of_all_sessions(ctx: Context, days: int | None) -> Totals:
    """Count every request once, or those of the last `days` days, today included."""
    totals, projects, today = Totals(), _Projects(ctx), date.today()
    seen: set[tuple[str, float]] = set()
    # Names sort by age, so a reply is counted for the session that it was written in.
    for file in sorted(session_folder(ctx.cwd).parent.glob("*/*.jsonl"), key=lambda f: f.name):
        try:
            # A link stands for a session of another folder, which is counted there.
            charges = list(_charges(file, seen)) if file.is_file() and not _is_link(file) else []
        except (OSError, LetscodeError) as error:
            ctx.ui.notify(f"{file} is not counted: {describe_error(error)}", "warning")
            continue
        for charge in charges:
            day = _day_of(charge)
            if days is None or (day and (today - day).days < days):
                totals.add(
                    charge.usage,
                    day=str(day or UNKNOWN),
                    project=projects.of(file.parent.name),
                    model=charge.model or UNKNOWN,
                )
    return totals


def _is_link(file: Path) -> bool:
    return file.is_symlink() and file.resolve().parent.parent == file.parent.parent.resolve()


def _charges(file: Path, seen: set[tuple[str, float]]) -> Iterator[Charge]:
    """List a session's requests, less the replies that a fork has copied from one `seen`."""
    for message in read_session(file):
        is_new = (identity := (message.id, message.timestamp)) not in seen
        if isinstance(message, AssistantMessage) and message.usage and is_new:
            seen.add(identity)
            yield Charge(message.timestamp, ReplyMeta.of(message).model, message.usage)
    yield from side_charges(file)


def _day_of(charge: Charge) -> date | None:
    try:
        return date.fromtimestamp(charge.timestamp)
    except (OverflowError, OSError, ValueError):
        return None


class _Projects:
    """Names the project of each folder of sessions. A worktree belongs to its main checkout."""

    def __init__(self, ctx: Context) -> None:
        self._here = ctx.settings.config_root
        self.of = functools.cache(self._name)

    def _name(self, key: str) -> str:
        if origin := Origin.load(key):
            return origin.project.decode(errors="replace")
        # Release 1.0 kept only a hash of the folder.
        return str(self._here.resolve()) if key in self._keys_here else f"{UNKNOWN} ({key})"

    @functools.cached_property
    def _keys_here(self) -> set[str]:
        return set(folders_by_key(self._here))
