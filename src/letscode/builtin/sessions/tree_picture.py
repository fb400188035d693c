"""The picture of the tree."""

from collections import defaultdict

from letscode import (
    Agent,
    AssistantMessage,
    Compaction,
    CustomMessage,
    Message,
    ModelChange,
    ReplyMeta,
    Session,
    TreeRow,
    UserMessage,
    command_line,
    one_line,
    tree_rows,
)

_WIDTH = 78
_ROWS = 50
_LANDMARKS = {Compaction.kind: "compacted", ModelChange.kind: "model changed"}


class _Shape:
    """The tree by entry number; 0 is the root. `notes` are about unnumbered entries."""

    def __init__(self, session: Session) -> None:
        self.rows = list(tree_rows(session))
        self.messages = {row.number: row.message for row in self.rows}
        self.children: dict[int, list[int]] = defaultdict(list)
        for row in self.rows:
            self.children[row.parent].append(row.number)
        numbers = {message.id: number for number, message in self.messages.items()}
        self.branch = [numbers[m.id] for m in session.messages if m.id in numbers]
        self.here = self.branch[-1] if self.branch else 0
        self.notes: dict[int, dict[str, None]] = defaultdict(dict)
        for entry_id, entry in session.entries.items():
            number = numbers.setdefault(entry_id, numbers.get(entry.parent_id or "", 0))
            if isinstance(entry.message, CustomMessage) and entry.message.kind in _LANDMARKS:
                self.notes[number][_LANDMARKS[entry.message.kind]] = None

    def overview(self) -> set[int]:
        """Pick all of a small tree, or else here, the forks, the tips and the latest prompts."""
        if len(self.messages) <= _ROWS:
            return set(self.messages)
        newest = sorted(self.messages, reverse=True)
        forks = [n for n in [*newest, 0] if len(self.children[n]) > 1]
        around_forks = [n for fork in forks for n in (fork, *reversed(self.children[fork])) if n]
        tips = [n for n in newest if not self.children[n]]
        prompts = [n for n in reversed(self.branch) if isinstance(self.messages[n], UserMessage)]
        wanted = [1, *self.branch[-12:], *around_forks[:16], *tips[:8], *prompts[:_ROWS]]
        return set(list(dict.fromkeys(wanted))[: _ROWS * 2 // 3])


def draw(agent: Agent, span: range | None) -> str:
    shape = _Shape(agent.session)
    if not shape.messages:
        return "The session is empty."
    shown = span or shape.overview()
    digits, on_branch = len(str(len(shape.messages))), set(shape.branch)
    lines: list[str] = []
    gap: list[TreeRow] = []

    def line(row: TreeRow) -> str:
        number = row.number
        mark = ">" if number == shape.here else "*" if number in on_branch else " "
        start = f"{mark} {number:>{digits}} {row.lead}"
        notes = f" [{', '.join(shape.notes[number])}]" if number in shape.notes else ""
        words = one_line(_gist(row.message, agent), max(_WIDTH - len(start + notes), 20))
        return start + words + notes

    def close_gap() -> None:
        if gap and span is None:
            more = f"{'':{digits + 3}}{gap[-1].below}⋮ {len(gap):,} more"
            lines.append(more if len(gap) > 1 else line(gap[0]))
        gap.clear()

    for row in shape.rows:
        if row.number in shown:
            close_gap()
            lines.append(line(row))
        else:
            gap.append(row)
    close_gap()
    where = "> is where you are, * the way there." if shape.here else "You are at the start (0)."
    lines += ["", f"{where} /tree N moves; /fork N copies."]
    if span is None and len(shown) < len(shape.messages):
        lines.append(f"/tree A-B or /tree all shows more of the {len(shape.messages):,} entries.")
    return "\n".join(lines)


def _gist(message: Message, agent: Agent) -> str:
    if isinstance(message, UserMessage):
        return f"you: {message.typed or message.text}"
    assert isinstance(message, AssistantMessage)  # Only prompts and replies are numbered.
    calls = [
        command_line(f"{call.name} {agent.effects_of(call).subject}", _WIDTH)
        for call in message.tool_calls
    ]
    stopped = "(stopped) " if ReplyMeta.of(message).aborted else ""
    used = f"[{', '.join(calls)}] " if calls else ""
    return f"model: {stopped}{used}{message.text}"
