import pytest

from letscode import changed_words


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
