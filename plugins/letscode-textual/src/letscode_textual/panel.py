"""The side panel: the session tree, and the latest changes to files."""

from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from letscode import AssistantMessage, Message, Session, UserMessage, one_line, tree_rows
from letscode_textual.blocks import diff, plain

MAX_ROWS = 300
MAX_DIFF_CHARS = 200_000


class Panel(Vertical):
    """Shows the tree and the diff. The id of a tree's row is the number that `/tree` takes."""

    chosen = False
    """Whether the person has said if it shows, so that the width no longer decides."""

    def __init__(self) -> None:
        self.rows = OptionList(markup=False, id="tree")
        self._diff = Static()
        self._changes = ""
        self.changes = VerticalScroll(self._diff, id="diff")
        super().__init__(self.rows, self.changes)
        self.rows.border_title, self.changes.border_title = "Session", "Diff"
        self.show_diff("")

    def show_tree(self, session: Session) -> None:
        if not self.display:
            return
        current = {message.id for message in session.messages}
        rows = list(tree_rows(session))
        here = max((at for at, row in enumerate(rows) if row.message.id in current), default=None)
        middle = len(rows) if here is None else here
        start = max(min(middle - MAX_ROWS // 2, len(rows) - MAX_ROWS), 0)
        digits = len(str(len(rows)))
        options = []
        for at, row in enumerate(rows[start : start + MAX_ROWS], start):
            number, message = row.number, row.message
            style = "bold" if isinstance(message, UserMessage) else ""
            label = Content.assemble(
                (f"{'●' if at == here else ' '} {number:>{digits}} {row.lead}", "dim"),
                plain(_summary(message), style if message.id in current else "dim"),
            )
            options.append(Option(label, id=str(number)))
        self.rows.set_options(options)
        if here is not None and start <= here < start + MAX_ROWS:
            self.rows.highlighted = here - start

    def show_diff(self, text: str) -> None:
        self._changes = text[: MAX_DIFF_CHARS + 1]
        if len(text) > MAX_DIFF_CHARS:
            text = f"{text[:MAX_DIFF_CHARS]}\n… The rest is too long for this panel."
        self._diff.update(diff(text) if text else plain("No edits yet.", "dim"))

    def add_diff(self, text: str) -> None:
        self.show_diff(self._changes + text.rstrip("\n") + "\n")


def _summary(message: Message) -> str:
    if isinstance(message, AssistantMessage):
        return one_line(message.text or ", ".join(call.name for call in message.tool_calls), 80)
    return f"› {one_line(message.typed, 80)}" if isinstance(message, UserMessage) else ""
