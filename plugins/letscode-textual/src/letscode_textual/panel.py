"""The side panel: the session tree, and the latest changes to files."""

from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from letscode import AssistantMessage, Message, Session, TreeRow, UserMessage, one_line, tree_rows
from letscode_textual.blocks import Diff, plain

MAX_ROWS = 300
MAX_DIFFS = 30
MAX_DIFF_CHARS = 200_000


class Panel(Vertical):
    """Shows the tree and the diff. The id of a tree's row is the number that `/tree` takes."""

    chosen = False
    """Whether the person has said if it shows, so that the width no longer decides."""

    def __init__(self) -> None:
        self.rows = OptionList(markup=False, id="tree")
        self._session: Session | None = None
        self._tree: list[TreeRow] = []
        self._diffs: list[Diff] = []
        self._no_edits = Static(plain("No edits yet.", "dim"))
        self.changes = VerticalScroll(self._no_edits, id="diff")
        super().__init__(self.rows, self.changes)
        self.rows.border_title, self.changes.border_title = "Session", "Diff"

    def on_descendant_focus(self) -> None:
        if self._session and self.rows.has_focus:
            self.show_tree(self._session)

    def show_tree(self, session: Session) -> None:
        """List the entries around the current one: a screenful, or many once the tree is in use."""
        self._session = session
        if not self.display:
            return
        most = MAX_ROWS if self.rows.has_focus else self.app.size.height
        current = {message.id for message in session.messages}
        rows = self._tree = _grown(self._tree, session, current) or list(tree_rows(session))
        upwards = reversed(range(len(rows)))
        here = next((at for at in upwards if rows[at].message.id in current), None)
        middle = len(rows) if here is None else here
        start = max(min(middle - most // 2, len(rows) - most), 0)
        digits = len(str(len(rows)))
        options = []
        for at, row in enumerate(rows[start : start + most], start):
            number, message = row.number, row.message
            style = "bold" if isinstance(message, UserMessage) else ""
            label = Content.assemble(
                (f"{'●' if at == here else ' '} {number:>{digits}} {row.lead}", "dim"),
                plain(_summary(message), style if message.id in current else "dim"),
            )
            options.append(Option(label, id=str(number)))
        self.rows.set_options(options)
        if here is not None and start <= here < start + most:
            self.rows.highlighted = here - start

    def show_diff(self, text: str) -> None:
        self.changes.remove_children(self._diffs)
        self._diffs, self._no_edits.display = [], True
        if text:
            self.add_diff(text)

    def add_diff(self, text: str) -> None:
        if not self.is_attached:
            return
        if len(text) > MAX_DIFF_CHARS:
            text = f"{text[:MAX_DIFF_CHARS]}\n… The rest is too long for this panel."
        self._diffs.append(Diff(text))
        self.changes.mount(self._diffs[-1])
        self._no_edits.display = False
        if len(self._diffs) > MAX_DIFFS:
            self._diffs.pop(0).remove()


def _grown(rows: list[TreeRow], session: Session, current: set[str]) -> list[TreeRow]:
    """Add the new entries if they only go on from the last row, and else return none."""
    numbered = session.numbered()
    if not rows or len(numbered) < len(rows) or rows[-1].number != len(rows):
        return []
    last, *new = numbered[len(rows) - 1 :]
    if last is not rows[-1].message or not current.issuperset(m.id for m in (last, *new)):
        return []
    margin = rows[-1].below
    numbers = enumerate(new, len(rows) + 1)
    return rows + [TreeRow(number, number - 1, m, margin, margin) for number, m in numbers]


def _summary(message: Message) -> str:
    if isinstance(message, AssistantMessage):
        return one_line(message.text or ", ".join(call.name for call in message.tool_calls), 80)
    return f"› {one_line(message.typed, 80)}" if isinstance(message, UserMessage) else ""
