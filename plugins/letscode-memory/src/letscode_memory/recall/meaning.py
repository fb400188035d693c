"""Search by meaning: getting its model, keeping the notes' vectors, and mixing its scores in."""

import asyncio
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

from letscode import LetscodeError, estimate_tokens, one_line, user_folder, well_formed
from letscode_memory.notes.note import Note
from letscode_memory.notes.search import Scores
from letscode_memory.state import Memory
from letscode_memory.text.words import both_ends

if TYPE_CHECKING:
    from letscode_memory.recall.encoder import Encoder, Space

HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
HUB_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_QUESTION = f"Download {HUB_MODEL} (24 MB) from huggingface.co, to search notes by meaning?"
_NO_EXTRA = "it needs the extra: letscode plugins install 'memory[semantic]'"
_NO_MODEL = "its model is not here yet. /memory semantic downloads it"
_MEANING_WEIGHT = 0.7
_CANDIDATES = 300
_NOTES_A_STEP = 25
_LONGEST_WAIT_SECONDS = 10


class Meaning:
    memory: Memory

    def __init__(self) -> None:
        self._encoder: Encoder | None = None
        self._space: Space | None = None
        self._version = -1
        """The store's version when every note last had its vector."""
        self._problem = ""
        self._slow = False

    @classmethod
    def of(cls, memory: Memory) -> "Meaning":
        meaning = memory.ctx.state(cls)
        meaning.memory = memory
        return meaning

    def warm_up(self) -> None:
        """Start to load the model and to make the missing vectors, if they will be needed."""
        self.memory.background = asyncio.create_task(self._warm_up())

    async def prepare(self, *, even_for_a_few: bool = False) -> None:
        """Wait a while for missing vectors. A note that gets none in time is found by its words."""
        if self._version == self.memory.store.version or not (even_for_a_few or self._crowded()):
            return
        task = self.memory.background
        if not self._problem and not (self._slow and task and not task.done()):
            if task is None or task.done():
                task = self.memory.background = asyncio.create_task(self._catch_up())
            _, pending = await asyncio.wait([task], timeout=_LONGEST_WAIT_SECONDS)
            self._slow = bool(pending)
            if not (pending or task.cancelled()) and (failure := task.exception()):
                self._problem = f"the model failed: {one_line(str(failure), 200)}"
        if self._problem:
            self.memory.ctx.warn_once(f"Notes are searched by words, not meaning: {self._problem}.")

    async def set_up(self) -> str:
        """Download and load the model, for `/memory semantic`."""
        if not self.memory.has_semantic_extra:
            raise LetscodeError(f"Search by meaning is off: {_NO_EXTRA}")
        if not (self.memory.config.semantic and self.memory.recalls):
            raise LetscodeError("Search by meaning is turned off under [memory] in config.toml.")
        if self._lacks_model() and not self.memory.ctx.ui.interactive:
            raise LetscodeError(
                "The download needs your OK, and nobody can be asked. Run this in a terminal, or "
                f"set embedding_model under [memory] to a folder that holds {HUB_MODEL}."
            )
        if self._lacks_model() and not await self._download():
            return "Nothing was downloaded. Notes are searched by words."
        self._problem = ""
        await self._catch_up()
        if self._problem:
            raise LetscodeError(f"Search by meaning is off: {self._problem}.")
        return f"Notes are searched by meaning, with the model in {self._folder}"

    def mixed_with(self, by_words: Scores, text: str) -> Scores:
        """Add the scores by meaning to those by words, both in standard deviations."""
        if not (self._encoder and self._space and self.memory.may_search_by_meaning):
            return by_words
        near = self._space.nearest(self._encoder.encode(well_formed(both_ends(text))), _CANDIDATES)
        scores = {key: _MEANING_WEIGHT * score for key, score in near.items()}
        count = max(self.memory.store.count, 1)
        mean = sum(by_words.values()) / count
        spread = math.sqrt(max(sum(s * s for s in by_words.values()) / count - mean * mean, 0))
        for key, score in by_words.items():
            scores[key] = scores.get(key, 0) + (1 - _MEANING_WEIGHT) * score / (spread or score)
        return scores

    @property
    def _folder(self) -> Path:
        chosen = self.memory.config.embedding_model
        return self.memory.ctx.cwd / os.path.expanduser(chosen) if chosen else _own_folder()

    def _crowded(self) -> bool:
        """Say whether there are too many notes to send them all. Only then is the model needed."""
        store = self.memory.store
        if store.count > _CANDIDATES:
            return True
        size = 0
        for note in filter(None, map(store.get, store.catalog.newest(_CANDIDATES))):
            if (size := size + estimate_tokens(note.text) + 2) > 0.9 * self.memory.budget:
                return True
        return False

    def _lacks_model(self) -> bool:
        complete = all((_own_folder() / name).is_file() for name in HUB_FILES)
        return not (self.memory.config.embedding_model or complete)

    async def _download(self) -> bool:
        """Download the model if the user agrees. Returns whether they did."""
        try:
            if not await self.memory.ctx.ui.confirm(_QUESTION):
                return False
            self.memory.ctx.ui.notify(f"Downloading {HUB_MODEL}. Ctrl+C stops the wait.")
            await asyncio.to_thread(_fetch)
        except Exception as error:  # The hub's client passes on the errors of its HTTP library.
            reason = one_line(str(error), 200)
            raise LetscodeError(f"The download failed ({reason}). Try /memory semantic.") from None
        return True

    async def _warm_up(self) -> None:
        if not self._lacks_model():
            self.memory.store.refresh()
            if self.memory.store.count and self._crowded():
                await self._catch_up()

    async def _catch_up(self) -> None:
        if self._encoder is None and not await self._load():
            return
        from letscode_memory.recall.encoder import Space

        assert self._encoder
        store, encoder = self.memory.store, self._encoder
        version, cached = store.version, store.catalog.vectors(encoder.name) if store.count else []
        vectors = {key: vector for key, vector in cached if vector}
        missing = [key for key, vector in cached if not vector]
        self._space = Space(vectors) if len(vectors) > 1 else None
        for start in range(0, len(missing), _NOTES_A_STEP):
            notes = list(filter(None, map(store.get, missing[start : start + _NOTES_A_STEP])))
            made = await asyncio.to_thread(_encoded, notes, encoder)
            store.catalog.keep_vectors(encoder.name, made)
            vectors |= {note.key: vector for note, vector in made}
        if missing and len(vectors) > 1:
            self._space = Space(vectors)
        self._version = version

    async def _load(self) -> bool:
        if not self.memory.has_semantic_extra:
            self._problem = _NO_EXTRA
        elif self._lacks_model():
            self._problem = _NO_MODEL
        else:
            try:
                self._encoder = await asyncio.to_thread(_encoder_from, self._folder)
            except Exception as error:  # Both libraries raise plain exceptions.
                self._problem = f"cannot load {self._folder}: {one_line(str(error), 200)}"
        return self._encoder is not None


def _own_folder() -> Path:
    return user_folder() / "memory-model"


def _fetch() -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    for name in HUB_FILES:
        hf_hub_download(HUB_MODEL, name, local_dir=_own_folder(), token=False)


def _encoder_from(folder: Path) -> "Encoder":
    from letscode_memory.recall.encoder import Encoder

    return Encoder(folder)


def _encoded(notes: list[Note], encoder: "Encoder") -> list[tuple[Note, bytes]]:
    return [(note, encoder.encode(well_formed(note.text))) for note in notes]
