"""What the plugin keeps for one agent, and its settings."""

import asyncio
import functools
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import msgspec

from letscode import AgentEnd, AgentStart, Context, CustomMessage, Event, ToolMessage, TurnStart
from letscode_memory.inbox.folder import WAITING, Inbox, waiting_notice
from letscode_memory.notes.store import Store

KIND = "memory"
"""The kind of our session entries, and the key in a result's details for the notes it shows."""
QUOTED = "memory_quoted"
"""In the details of a save: the older note that its result quotes."""
UNREAD = ".unread"
"""Ends the name of a ticket in the inbox, for a conversation that the model is yet to read."""
MAX_TOKENS = 2_500
WINDOW_SHARE = 0.08


class Config(msgspec.Struct, forbid_unknown_fields=True):
    """The `[memory]` table."""

    mode: Literal["ask", "auto", "off"] = "ask"
    relevance: bool = True
    semantic: bool = True
    embedding_model: str = ""


class Memory:
    ctx: Context
    store: Store
    inbox: Inbox
    config: Config

    def __init__(self) -> None:
        self.running = False
        """Whether the model is at work, in which case a command must not ask a question."""
        self.background: asyncio.Task[None] | None = None
        """The task that makes the vectors for search by meaning."""
        self.readers: dict[Path, asyncio.Task[None]] = {}
        """The tasks in which the model reads a conversation for notes, by their tickets."""
        self.counted_session = ""
        """The id of the last session that was counted in the record of the notes' use."""
        self.upkeep_at: int | None = None
        """The store's `last_arrival` when notes to retire were last looked for."""
        self._announced: set[Path] = set()
        self.numbered: list[str] = []
        """The keys of the notes in the table that the user saw last."""
        self._table: dict[str, Any] | None = None
        self._refreshed_for_turn = False
        self._none_seen_up_to = ""
        """The id of the newest message up to which the conversation is known to hold no note."""

    @classmethod
    def of(cls, ctx: Context) -> "Memory":
        """Return this agent's state, with its settings as they are now."""
        memory = ctx.state(cls)
        if memory._table is None:
            memory.ctx = ctx
            memory.store = Store(ctx.settings.project_root, ctx.warn_once, ctx.cwd)
            memory.inbox = Inbox(memory.store)
        if memory._table != ctx.config:  # At first, and after /reload.
            memory._table, memory.config = dict(ctx.config), _read_config(ctx)
        return memory

    @property
    def on(self) -> bool:
        return self.config.mode != "off" and not self.ctx.settings.flags.get("no_memory")

    @property
    def must_ask(self) -> bool:
        return self.config.mode == "ask"

    @property
    def reads_conversations(self) -> bool:
        """Whether the model is asked for notes. A program that nobody watches pays for none."""
        wanted = self.ctx.ui.interactive or not self.must_ask
        return self.on and wanted and not self.ctx.agent.one_shot

    @property
    def budget(self) -> int:
        """The tokens that the index and the first recall share."""
        return min(MAX_TOKENS, int(self.ctx.agent.window * WINDOW_SHARE))

    @property
    def recalls(self) -> bool:
        return self.config.relevance

    @property
    def may_search_by_meaning(self) -> bool:
        """Whether the `semantic` extra is installed, or the user has asked for it."""
        if not (self.on and self.recalls and self.config.semantic):
            return False
        return bool(self.config.embedding_model) or self.has_semantic_extra

    @functools.cached_property
    def has_semantic_extra(self) -> bool:
        return all(map(find_spec, ("onnxruntime", "tokenizers")))

    def follow(self, event: Event) -> None:
        """Keep track of the run. One look at the disk a turn serves every hook in it."""
        if isinstance(event, AgentStart):
            self.running = True
        elif isinstance(event, TurnStart):
            if self.on:
                self.store.refresh()
            self._refreshed_for_turn = True
        elif isinstance(event, AgentEnd):
            self._end_run()

    def _end_run(self) -> None:
        self.running = self._refreshed_for_turn = False
        self.store.write_indexes()
        if self.on and self.ctx.session.path:
            _ = self.store.checkouts  # Records whose session this is, for later searches.

    def announce_inbox(self) -> None:
        """Say in one line that proposals are waiting, unless the user has heard of them all."""
        if self.on and self.mark_announced():
            self.ctx.ui.notify(waiting_notice(len(self._announced)))

    def mark_announced(self) -> bool:
        """Take every waiting proposal as known to the user. Returns whether any was not."""
        before, self._announced = self._announced, {path for _, path in self.inbox.files(WAITING)}
        return not self._announced <= before

    def close(self, *, for_good: bool) -> None:
        if self.background:
            self.background.cancel()
        for reader in self.readers.values() if for_good else ():
            reader.cancel()
        self.store.close()

    def in_play(self) -> bool:
        """Say whether there are notes to show, or the conversation has seen some that are gone."""
        if not self.on:
            return False
        if not self._refreshed_for_turn:
            self.store.refresh()
        return self.store.count > 0 or self._has_seen_notes()

    def _has_seen_notes(self) -> bool:
        messages = self.ctx.session.messages
        for message in reversed(messages):
            if message.id == self._none_seen_up_to:
                break
            if isinstance(message, ToolMessage) and KIND in message.details:
                return True
            if isinstance(message, CustomMessage) and message.kind == KIND:
                return True
        self._none_seen_up_to = messages[-1].id if messages else ""
        return False


def _read_config(ctx: Context) -> Config:
    """Read `[memory]` a key at a time, so that no mistake elsewhere undoes `mode = "off"`."""
    good: dict[str, Any] = {}
    for key, value in ctx.config.items():
        if key == "mode":
            value = "off" if value is False else str(value).strip().lower()
        try:
            msgspec.convert({key: value}, Config, strict=False)
            good[key] = value
        except msgspec.ValidationError:
            ctx.warn_once(
                f"Ignoring {key} = {value!r} under [memory] in config.toml. It takes mode (ask, "
                "auto, off), relevance and semantic (true, false), and embedding_model (a folder)."
            )
    if ctx.settings.unreadable_about("memory"):
        good["mode"] = "off"
    return msgspec.convert(good, Config, strict=False)
