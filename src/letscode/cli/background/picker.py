"""Bare `letscode attach`: a list of the sessions that keeps itself up to date."""

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, Layout, Window

from letscode.cli.background import alerts
from letscode.cli.background.roster import Listing, listings
from letscode.cli.background.table import table

_REFRESH_SECONDS = 0.5
_HINT = "↑ ↓ choose, Enter attaches, Esc leaves"
_COLOURS = {"working": "", "waiting": "ansiyellow", "done": "ansigreen", "failed": "ansired"}


class Picker:
    """Opens on the first session that waits for an answer, and notifies of each change."""

    def __init__(self) -> None:
        self._listings = listings()
        waiting = (one.id for one in self._listings if one.state == "waiting")
        self._chosen_id = next(waiting, "")
        self._chosen_row = 0
        rows = FormattedTextControl(
            self._text, show_cursor=False, get_cursor_position=lambda: Point(0, self._chosen_row)
        )
        self._app: Application[Listing | None] = Application(
            Layout(Window(rows, dont_extend_height=True, always_hide_cursor=True)),
            key_bindings=self._keys(),
            refresh_interval=_REFRESH_SECONDS,
            before_render=self._refresh,
            erase_when_done=True,
        )
        self._app.ttimeoutlen = 0.025

    async def choose(self) -> Listing | None:
        return await self._app.run_async()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        for key, step in (("up", -1), ("k", -1), ("down", 1), ("j", 1)):
            keys.add(key)(lambda _, step=step: self._move(step))
        for key in ("escape", "q", "c-c", "c-d"):
            keys.add(key, eager=True)(lambda _: self._app.exit(result=None))
        keys.add("enter")(lambda _: self._app.exit(result=self._chosen()))
        return keys

    def _chosen(self) -> Listing | None:
        first = self._listings[0] if self._listings else None
        return next((one for one in self._listings if one.id == self._chosen_id), first)

    def _move(self, step: int) -> None:
        if chosen := self._chosen():
            place = self._listings.index(chosen) + step
            self._chosen_id = self._listings[place % len(self._listings)].id

    def _refresh(self, _: object) -> None:
        were_working = {one.id for one in self._listings if one.state == "working"}
        self._listings = listings()
        for one in self._listings:
            if one.id in were_working and one.state != "working" and not one.attached:
                self._app.output.write_raw(alerts.notification(f"{one.state.title()}: {one.task}"))

    def _text(self) -> StyleAndTextTuples:
        heading, *items = table(self._listings, self._app.output.get_size().columns - 3)
        text: StyleAndTextTuples = [("bold", f"  {heading}\n")]
        chosen, row = self._chosen(), 1
        for listing, item in zip(self._listings, items, strict=True):
            mark, style = ("›", "bold") if listing is chosen else (" ", "")
            if listing is chosen:
                self._chosen_row = row
            indented = item.replace("\n", "\n  ")
            text.append((f"{style} {_COLOURS[listing.state]}", f"{mark} {indented}\n"))
            row += item.count("\n") + 1
        return [*text, ("", f"  {_HINT}")]
