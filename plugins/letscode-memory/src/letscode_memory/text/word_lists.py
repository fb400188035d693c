"""Reads the files in `lists/`, which keep words out of the code."""

from pathlib import Path


def word_rows(name: str) -> list[list[str]]:
    """Read the words on each line of a list."""
    lines = (Path(__file__).parent / f"lists/{name}.txt").read_text("utf-8").splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def word_list(name: str) -> frozenset[str]:
    return frozenset(word for row in word_rows(name) for word in row)
