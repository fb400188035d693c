"""Whether two texts say the same."""

import pytest

from letscode_memory.text.likeness import restates


@pytest.mark.parametrize(
    ("new", "old", "same"),
    [
        ("The user prefers short answers.", "prefers short answers", True),
        ("Die Tests laufen lokal", "Die Tests laufen nicht lokal", False),
        (
            "Install the packages of the web client with pnpm",
            "Install the packages of the web client with npm",
            False,
        ),
        ("The proxy is reached over https", "The proxy is reached over http", False),
        ("The engine is written in C++", "The engine is written in C", False),
        ("Search with grep -F", "Search with grep -f", False),
        (
            "The staging API server listens on port 9090",
            "Staging API server listens on port 80",
            False,
        ),
        ("Do not squash commits on main", "Squash commits on main", False),
        ("Prefers spaces over tabs", "Prefers tabs over spaces", False),
        ("Deploys happen on Friday", "Deploys happen on Monday", False),
    ],
)
def test_a_correction_is_no_restatement(new, old, same):
    assert restates(new, old) == same
