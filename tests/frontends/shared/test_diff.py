import pytest
from hypothesis import given, strategies

from letscode import changed_words, diff_layout
from letscode.frontends.shared.style import cells


@pytest.mark.parametrize(
    ("lines", "marked"),
    [
        (["--- a/x.py", "+++ b/x.py", "@@", "-f(a, old)", "+f(a, new)"], ["old", "new"]),
        (["-total = price * count", "+total = (price", "+  * count)"], ["(", ")"]),
        (["-请检查这个文件", "+请删除这个文件"], ["检查", "删除"]),
        (["-x = 1", "\\ No newline at end of file", "+x = 2"], ["1", "2"]),
        (["-import os", "+print('hello')"], []),
        (["+added", " same", "-removed"], []),
    ],
)
def test_the_words_that_changed(lines, marked):
    found = [lines[n][a:b] for n, spans in sorted(changed_words(lines).items()) for a, b in spans]
    assert [word for word in found if word.strip()] == marked


def test_only_the_start_of_a_long_table_of_numbers_is_marked():
    marks = changed_words(["-" + "0, " * 60 + "1", "+" + "0, " * 60 + "2", " "] * 100)
    assert 0 in marks and 297 not in marks


def drawn(diff, width=40, **options):
    return ["".join(text for text, _ in row) for row in diff_layout(diff, width, **options)]


def test_lines_are_numbered_and_one_that_looks_like_a_header_is_a_line():
    diff = (
        "diff --git a/q.sql b/q.sql\nindex 12ab..34cd 100644\n--- a/q.sql\n+++ b/q.sql\n"
        "@@ -9,2 +9,2 @@\n same\n--- old\n+++ new\n@@ -99 +99 @@\n-a\n\\ No newline\n+b\n"
        "Binary file x.png differs\n--- /dev/null\n+++ b/empty\n"
    )
    assert drawn(diff) == [
        *("q.sql · +2 -2", " 9  same", "10 --- old", "10 +++ new", " ⋮", "99 -a"),
        *("\\ No newline", "99 +b", "Binary file x.png differs", "empty · new · +0 -0"),
    ]


def test_a_command_above_a_diff_is_never_taken_for_its_header():
    command = "diff --git a/x b/x; rm -r src"
    assert drawn(f"{command}\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")[0] == command


def test_every_file_of_a_batch_gets_some_lines():
    diff = "".join(
        f"--- a/f{n}\n+++ b/f{n}\n@@ -0,0 +1,50 @@\n" + f"+in{n}\n" * 50 for n in range(9)
    )
    rows = drawn(diff, limit=24)
    assert all(f"1 +in{n}" in rows for n in range(9)) and rows.count("… 46 more lines") == 9


@given(strategies.text('ab  ("请é', max_size=120), strategies.integers(12, 40))
def test_wrapping_fits_the_width_and_drops_nothing(line, width):
    rows = drawn(f"--- a/x.py\n+++ b/x.py\n@@ -0,0 +1 @@\n+{line}\n", width, named=False)
    assert "".join(row[3:] for row in rows) == line
    assert max(map(cells, rows)) <= width


def test_only_the_start_of_a_huge_diff_has_syntax_colours():
    rows = diff_layout("--- a/x.py\n+++ b/x.py\n@@ -0,0 +1,9000 @@\n" + "+import os\n" * 9000, 80)
    assert ("import", "magenta") in rows[1] and ("import os", "green") in rows[-1]


def test_vowel_marks_take_no_column():
    line = "สวัสดี" * 5  # 30 characters in 20 columns
    assert len(diff_layout(f"+{line}", 21)) == 1
