import pytest

from letscode.util.globs import path_matches


@pytest.mark.parametrize(
    ("pattern", "path", "plainly", "with_choices"),
    [
        ("src", "src/a/b.py", True, True),
        ("src/*.py", "src/a/b.py", False, False),
        ("**/*.py", ".hidden/.b.py", True, True),
        ("**/key", "two\nlines/key", True, True),
        ("!a\\b", "!a\\b", True, True),
        ("app/[id]/", "app/[id]/page.tsx", True, True),
        ("app/[id]/", "app/i/page.tsx", False, True),
        ("app/[id]/*.{ts, tsx}", "app/[id]/page.tsx", False, True),
        ("{a,b}" * 40, "c", False, True),
        ("a*" * 30 + "b", "a" * 200, False, False),
    ],
)
def test_a_pattern_matches_a_path_or_a_folder_above_it(pattern, path, plainly, with_choices):
    assert path_matches(pattern, path) == plainly
    assert path_matches(pattern, path, choices=True) == with_choices
