"""The guard that keeps the values which letscode knows to be secret out of the notes."""

import re

from letscode import Context, LetscodeError

_SHORTEST_WORD = 4


def refuse_known_secrets(text: str, ctx: Context) -> None:
    """Raise an error if `text` holds one of the agent's secrets, whatever that looks like."""
    masks = ctx.agent.masks
    masks.look(text, everywhere=True)
    masked = masks.apply(text)
    for mask, value in masks.values_in(text).items():
        if mask in masked or _gives_away_a_word(text, value, ctx):
            raise LetscodeError(
                f"Not saved: this holds the value of {mask}. Note where the secret lives instead. "
                "If it is no secret, put its name in `show` under [secrets]."
            )


def _gives_away_a_word(text: str, word: str, ctx: Context) -> bool:
    """Say whether `text` has a password such as "sunshine", which is masked only beside its name.

    A stand-in such as "app", or the project's own name, would keep out ordinary notes.
    """
    if len(word) < _SHORTEST_WORD or word in ctx.settings.project_root.parts:
        return False
    return re.search(rf"(?<![A-Za-z\d]){re.escape(word)}(?![A-Za-z\d])", text) is not None
