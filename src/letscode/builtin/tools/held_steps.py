"""Planning a batch. The sound steps of one that fails are kept, so only the others come again."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable
from typing import ClassVar, Generic, TypeVar

from letscode import ToolError

Step = TypeVar("Step")
_BATCHES_KEPT = 8


class HeldSteps(Generic[Step]):
    """Batches by key. None stands in the place of each step that failed.

    A subclass gives the model's word for a step, and the words for how it names a `{key}`.
    """

    noun: ClassVar[str]
    naming_the_key: ClassVar[str]

    def __init__(self) -> None:
        self._batches: dict[str, list[Step | None]] = {}

    async def take_all(self, steps: list[Step], take: Callable[[Step], Awaitable[None]]) -> None:
        """Call `take` for each step. If any fail, hold the rest and raise one error for all."""
        problems: dict[int, ToolError] = {}
        for index, step in enumerate(steps):
            await asyncio.sleep(0)  # Many steps in a large file take a while, and Esc must work.
            try:
                await take(step)
            except ToolError as error:
                problems[index] = error
        if problems:
            raise problems[0] if len(steps) == 1 else self._refusal(steps, problems)

    def _refusal(self, steps: list[Step], problems: dict[int, ToolError]) -> ToolError:
        advice = ""
        if len(problems) < len(steps):
            naming = self.naming_the_key.format(key=self._hold(steps, set(problems)))
            advice = (
                f" Those that fit are kept. To apply them too, send only the {self.noun}s below, "
                f"corrected, with {naming}."
            )
        for index, error in problems.items():
            advice += f"\n{self.noun.title()} {index + 1} of {len(steps)}: {error}"
        return ToolError(f"No {self.noun} was applied.", advice=advice)

    def _hold(self, steps: list[Step], failed: set[int]) -> str:
        """Keep the steps whose indexes are not in `failed`, and return their key."""
        batch = [None if index in failed else step for index, step in enumerate(steps)]
        # Not a counter, which after a restart would give an old key to another batch.
        key = f"k{zlib.crc32(ascii(batch).encode()):08x}"[:7]
        self._batches[key] = batch
        if len(self._batches) > _BATCHES_KEPT:
            del self._batches[next(iter(self._batches))]
        return key

    def with_held(self, key: str, corrected: list[Step]) -> list[Step]:
        """Put the corrected steps in the places of those that failed. The last takes any extra."""
        if (batch := self._batches.get(key)) is None:
            raise ToolError(
                f"Nothing is kept as {key}.", advice="Send every change that is still to be made."
            )
        waiting = [step for step in corrected if step not in batch]
        places_left = batch.count(None)
        steps = []
        for step in batch:
            if step is not None:
                steps.append(step)
                continue
            places_left -= 1
            count = 1 if places_left else len(waiting)
            steps += waiting[:count]
            del waiting[:count]
        return steps

    def release(self, key: str) -> None:
        """Forget a batch that has been applied, so that it cannot be applied twice."""
        self._batches.pop(key, None)
