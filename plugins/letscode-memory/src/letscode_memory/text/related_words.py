"""Words that are used for the same subject, so that "ship" finds a note on deploys."""

from letscode_memory.text.word_lists import word_rows
from letscode_memory.text.words import stem


def _by_stem() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for subject in word_rows("related"):
        for word_stem in dict.fromkeys(map(stem, subject)):
            table.setdefault(word_stem, []).extend(subject)
    return table


_RELATED = _by_stem()


def related(words: list[str]) -> list[str]:
    """List other words for the subjects of these."""
    stems = [stem(word) for word in words]
    found = (other for word_stem in stems for other in _RELATED.get(word_stem, ()))
    return [other for other in found if stem(other) not in stems]
