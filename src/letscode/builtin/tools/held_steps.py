"""The sound steps of a batch that failed, kept so that the model sends only the others again."""

import zlib
from typing import Generic, TypeVar

from letscode import ToolError

Step = TypeVar("Step")
_BATCHES_KEPT = 8


class HeldSteps(Generic[Step]):
    """Batches by key. None stands in the place of each step that failed."""

    def __init__(self) -> None:
        self._batches: dict[str, list[Step | None]] = {}

    def hold(self, steps: list[Step], failed: set[int]) -> str:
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
