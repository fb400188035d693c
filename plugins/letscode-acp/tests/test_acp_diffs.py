import difflib

from hypothesis import given, settings
from hypothesis import strategies as st

from letscode_acp.diffs import changes, hunks

LINES = st.lists(
    st.sampled_from(["a\n", "\n", "-- a\n", "++ b\n", "@@ -1 +1 @@\n", "\\\u2028\r\n"])
)
fuzz = settings(max_examples=150)


@fuzz
@given(LINES, LINES)
def test_a_diff_with_full_context_gives_both_texts_back(old, new):
    diff = "".join(difflib.unified_diff(old, new, "a/x", "b/x", n=1_000))
    assert hunks(diff) == (None if old == new else [("".join(old) or None, "".join(new))])


@fuzz
@given(
    st.lists(st.sampled_from(["@@ -1 +1 @@", "@@ -0,0 +1 @@", "@@ ", "-a", "+b", " c", "\\", ""]))
)
def test_any_text_gives_hunks_or_nothing(lines):
    found = hunks("\n".join(lines))
    assert found is None or len(found) == sum(line.startswith("@@") for line in lines)


def test_each_file_gets_one_change_or_the_diff_stays_text():
    diff = "--- a/x\n+++ b/x\n@@ -1,1 +1,1 @@\n-a\n+A\n@@ -20,1 +20,1 @@\n-b\n+B\n"
    diff += "--- /dev/null\n+++ b/sub/x\n@@ -0,0 +1,1 @@\n+new\n"
    first, second = changes(diff, ["/p/sub/x", "/p/x"])
    assert first == ("/p/x", "a\n⋯\nb\n", "A\n⋯\nB\n")
    assert second == ("/p/sub/x", None, "new\n")
    binary = "Binary file y differs\n"
    for text in (diff + binary, binary + diff):
        assert changes(text, ["/p/sub/x", "/p/x", "/p/y"]) is None


def test_a_missing_final_newline_is_kept():
    assert hunks("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n") == [("a", "a\n")]


def test_a_diff_that_was_cut_is_not_passed_off_as_whole():
    assert hunks("@@ -1,2 +1,2 @@\n-a\n+b\n[… 40 characters left out …]\n") is None
