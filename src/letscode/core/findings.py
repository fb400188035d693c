"""What `letscode doctor` prints."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """One line of `letscode doctor`. Any "FAIL" makes its exit code 1.

    `subject` is a word or two. `text` says what was found and, if it is wrong, how to mend it.
    """

    verdict: Literal["ok", "warn", "FAIL", "skip"]
    subject: str
    text: str
