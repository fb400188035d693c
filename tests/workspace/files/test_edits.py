import codecs
import subprocess
from collections import Counter
from unittest import mock

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from letscode.core.errors import ToolError
from letscode.workspace.files.diffs import changed_blocks, unified_diff
from letscode.workspace.files.edits import edit_bytes, rewrite_bytes

fuzz = settings(max_examples=150)

CASES = {
    "replacement is literal": ("a = 1\nb", "a = 1", r"'$& \1 \n'", "'$& \\1 \\n'\nb"),
    "exact wins": ("  x\n  y\nx\ny\n", "x\ny", "z", "  x\n  y\nz\n"),
    "crlf": ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
    "crlf, one line into two": ("a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"),
    "crlf, from a newline": ("a\r\nb\r\nc", "\nb", "\nx\ny", "a\r\nx\r\ny\r\nc"),
    "crlf, last line": ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
    "crlf given, lf file": ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
    "old mac": ("a\rb\rc\r", "a\nb", "x\ny", "x\ry\rc\r"),
    "mixed endings": ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nX\nc\n", "a\r\nX\nc\r\nd\n"),
    "trailing space in file": ("k  \na  \nb  \n", "a\nb", "x\ny", "k  \nx\ny  \n"),
    "trailing space in old": ("a\nb\n", "a  \nb ", "x\ny", "x\ny\n"),
    "repeated line keeps its space": ("a  \nb\n", "a\nb", "a\nc", "a  \nc\n"),
    "blank line with spaces": ("a\n   \nb\n", "a\n\nb", "x\n\ny", "x\n   \ny\n"),
    "dedented": (
        "  if a:\n    b\n",
        "if a:\n  b\n",
        "if a:\n  c\n\n  d\n",
        "  if a:\n    c\n\n    d\n",
    ),
    "over-indented": ("if a:\n  b\n", "  if a:\n    b", "  if c:\n    d", "if c:\n  d\n"),
    "too shallow on one line": ("    a\nb\n", "  a \n", "  a\n  c\n", "    a\n    c\nb\n"),
    "spaces for tabs": (
        "f {\n\ta\n}\n",
        "f {\n    a",
        "f {\n    b {\n        c",
        "f {\n\tb {\n\t\tc\n}\n",
    ),
    "two spaces for a tab": (
        "\ta\n\t\tb\n",
        "  a\n    b",
        "  a\n    b\n      c",
        "\ta\n\t\tb\n\t\t\tc\n",
    ),
    "two spaces, one level": ("\ta\n", "  a", "  if x:\n    a", "\tif x:\n\t\ta\n"),
    "spaces, dedented": ("\t\ta\n\t\t\tb\n", "a\n    b", "a\n    c", "\t\ta\n\t\t\tc\n"),
    "flat, new text nests": ("\ta\n\tb\n", "a\nb", "if a:\n  b", "\tif a:\n\t\tb\n"),
    "tabs for spaces": ("f\n    a\n", "f\n\ta", "f\n\tb\n\t\tc", "f\n    b\n        c\n"),
    "tabs, dedented": ("\ta\n\t\tb\n", "a\n\tb", "a\n\tc\n\t    d", "\ta\n\t\tc\n\t\t    d\n"),
    "line numbers": ("a\n  b\n\nc\n", "1\ta\n2\t  b\n3\t", "1\ta\n2\t  x\n3\t", "a\n  x\n\nc\n"),
    "line numbers in old only": ("a\nb\n", "     1\ta\n     2\tb", "x\ny", "x\ny\n"),
    "numbers with colons": ("a\nb\n", "1: a\n2: b", "1: x\n2: y", "x\ny\n"),
    "numbers in old, data in new": ("a\nb\n", "1\ta", "404: x\n7", "404: x\n7\nb\n"),
    "numbers that are data": ("1\ta\n2\tb\n", "2\tb", "2\tc", "1\ta\n2\tc\n"),
    "curly for straight": ('x = "a"\n', "x = “a”", "x = “b”", 'x = "b"\n'),
    "straight for curly": (
        "s = 'it’s ok'\n",
        "s = 'it's ok'",
        "s = 'it's fine'",
        "s = 'it’s fine'\n",
    ),
    "curly quotes inside a string": (
        's = "a “b” c"\n',
        's = "a "b" c"',
        '# note\nt = "a "b" d"',
        '# note\nt = "a “b” d"\n',
    ),
    "no last newline": ("a\nb", "b\n", "c\n", "a\nc"),
    "delete a line": ("a\r\nb\r\nc\r\n", "b\n", "", "a\r\nc\r\n"),
    "delete a shifted block": ("x\n  a\n  b\ny\n", "a\nb\n", "", "x\ny\n"),
    "odd separators": ("a\u2028b\x0cc\nd\n", "d", "e", "a\u2028b\x0cc\ne\n"),
    "no-break space": (
        "12\xa0€ a\r\nb\xa0c\r\n",
        "12 € a\nb",
        "14 € a\nx y",
        "14\xa0€ a\r\nx y\xa0c\r\n",
    ),
    "no-break space given": ("a b\n", "a\u202fb", "a\u202fc", "a c\n"),
    "separate accents": ("cafe\u0301 = 1\n", "café = 1", "café = 2", "cafe\u0301 = 2\n"),
    "empty file": ("", "", "a\n", "a\n"),
}


@pytest.mark.parametrize(("before", "old", "new", "after"), CASES.values(), ids=CASES)
def test_edit(before, old, new, after):
    assert edit_bytes(before.encode(), old, new).data == after.encode()


@pytest.mark.parametrize(
    ("before", "old", "new", "complaint"),
    [
        ("x\ny\nx\n", "x", "z", "2 times, at lines 1, 3"),
        ("aaa", "aa", "b", "2 times"),
        ("  a\n  b\n    a\n    b\n", "a\nb", "c", "at lines 1, 3"),
        ("if a:\n    b\nc\n", "if a:\n    b\n    c", "d", "not found"),
        ("x = 'a  b'\n", "x = 'a b'", "d", "1\tx = 'a  b'"),
        ("a\n\nb\n", "a\nb", "c", "not found"),
        ("a \nreturn 10\n", "a\nreturn 1", "c", "not found"),
        ("2\tfoo\n", "1\tfoo", "1\tbar", "not found"),
        ("a = 10\n", "1\ta = 1", "1\ta = 2", "not found"),
        pytest.param(" x\n" * 9_000, "x\n" * 90, "y", "more than 500", id="repetitive"),
        ("a\n", "7\n", "b", "not found"),
        ("gone\n", "404: gone", "404: here", "not found"),
        ("Total\n", "total", "sum", "1\tTotal"),
        ("a\n", "zzz", "b", "Nothing in the file is like it"),
        ("a\n", "", "b", "old_string is empty"),
        ("a\n", "a", "a", "the same"),
        ("a\nb\n", "    a\n    b", "    a\nb", "cannot move left"),
        ("\0\1\2a", "a", "b", "binary"),
        ("a\xa0b a\u202fb", "a b", "c", "2 times"),
        ("total\u200b = 1", "total = 1", "c", "U.200B ZERO WIDTH SPACE"),
    ],
)
def test_refusal(before, old, new, complaint):
    with pytest.raises(ToolError, match=complaint):
        edit_bytes(before.encode(), old, new)


def test_closest_lines_are_found_far_down():
    lines = [f"value_{n} = compute({n})" for n in range(5_000)]
    lines[4_000] = "rate = lookup_rate(region)"
    with pytest.raises(ToolError, match=r"4001\trate = lookup_rate\(region\)"):
        edit_bytes("\n".join(lines).encode(), "rate = lookup_rate(country)", "x")


def test_too_many_matches_are_refused():
    with pytest.raises(ToolError, match="more than 50,000"):
        edit_bytes(b"a" * 1_000_000, "a", "b", replace_all=True)


def test_replace_all_crosses_mixed_endings():
    change = edit_bytes(b"a\nb\n-\r\na\r\nb\r\n", "a\nb", "x\ny", replace_all=True)
    assert (change.data, change.lines) == (b"x\ny\n-\r\nx\r\ny\r\n", [1, 4])


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"# caf\xe9\nx\n", "café", "thé €", b"# th\xe9 \x80\nx\n"),
        (b"\xc3\xa9\xc3\xa9 \xff x\n", "x", "y", b"\xc3\xa9\xc3\xa9 \xff y\n"),
        (b"# coding: cp932\n\x87\x90 x\n", "x", "y", b"# coding: cp932\n\x87\x90 y\n"),
        (b"# coding: latin-1\nx\n", "x", "é", b"# coding: latin-1\n\xe9\n"),
        (b"\x81\x8d\x90 x\n", "x", "y", b"\x81\x8d\x90 y\n"),
        ("# coding: latin-1\né\n".encode(), "é", "è", "# coding: latin-1\nè\n".encode()),
        (b"# coding: sjis\n\x93\xfa\n", "日", "本", b"# coding: sjis\n\x96\x7b\n"),
    ],
)
def test_legacy_encodings(before, old, new, after):
    assert edit_bytes(before, old, new).data == after


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(ToolError, match="has no '→'"):
        edit_bytes(b"caf\xe9 x", "x", "→")


@pytest.mark.parametrize("text", ["Le système a été créé", "Остаток товара", "日本語", "a — b"])
def test_utf8_with_a_stray_byte_takes_no_text_in_the_guessed_encoding(text):
    data = f"# {text}\nx = 1\n".encode() + b"# caf\xe9 au lait\n"
    with pytest.raises(ToolError, match="mostly UTF-8, but line 3"):
        edit_bytes(data, "x = 1", "x = 'é'")
    with pytest.raises(ToolError, match="mostly UTF-8, but line 3"):
        rewrite_bytes(data, "x = 'é'")


def test_a_rewrite_does_not_lose_bytes_that_could_not_be_shown():
    with pytest.raises(ToolError, match="would be lost"):
        rewrite_bytes("naïve →".encode() + b"\xe2", "b\ufffd\n")


def test_a_rewrite_keeps_what_the_model_cannot_see():
    assert rewrite_bytes(codecs.BOM_UTF8 + b"a\r\n", "x\ny\n") == codecs.BOM_UTF8 + b"x\r\ny\r\n"
    assert rewrite_bytes("a\n".encode("utf-16"), "é\n") == "é\n".encode("utf-16")
    assert rewrite_bytes(b"caf\xe9\n", "thé\n") == b"th\xe9\n"
    assert rewrite_bytes(b"# coding: latin-1\n", "é\n") == "é\n".encode()
    assert rewrite_bytes(b"\0\1\2", "x") == b"x"


ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (b"", "utf-16-le"),
    (b"", "cp1252"),
]
filler = st.lists(st.tuples(st.text("ab é\t", max_size=5), st.sampled_from(["\n", "\r\n"])))
depths = st.lists(st.integers(0, 3), min_size=1, max_size=4)


@fuzz
@given(filler, filler, depths, depths, st.data())
def test_a_sloppy_copy_changes_only_its_block(above, below, old_depths, new_depths, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    def block(name, levels, unit, base, ending):
        rows = enumerate([0, 1, *levels])
        return "".join(f"{unit * (base + d)}{name}({n}){ending}" for n, d in rows)

    (bom, encoding), unit = pick(*ENCODINGS), pick("\t", "  ", "    ")
    base, newline = pick(1, 2), pick("\n", "\r\n")
    their_unit, their_base = pick("\t", "    ") if unit == "\t" else unit, pick(0, base, base + 1)

    def file(name, levels, ending):
        text = "".join(map("".join, above)) + block(name, levels, unit, base, ending)
        return bom + (text + "".join(map("".join, below)) + "end").encode(encoding)

    old = block("old", old_depths, their_unit, their_base, pick("\n", " \n"))
    if pick(False, True):
        old = "".join(f"{n}\t{line}" for n, line in enumerate(old.splitlines(True), 7))
    new = block("new", new_depths, their_unit, their_base, "\n")
    result = edit_bytes(file("old", old_depths, pick("", "  ") + newline), old, new)
    assert result.data == file("new", new_depths, newline)


text = st.text("ab \t\n’'1", max_size=30)


@fuzz
@given(text, text, text, text)
def test_a_unique_exact_match_is_a_plain_replacement(head, old, tail, new):
    old = f"{old[:4]}X{old[4:]}"
    assume(old != new)
    assert edit_bytes((head + old + tail).encode(), old, new).data == (head + new + tail).encode()


@fuzz
@given(*[st.text("ab \t\r\n’'1", max_size=n) for n in (30, 5, 5)], st.booleans())
def test_no_edit_touches_other_text_or_crashes(before, old, new, replace_all):
    try:
        after = edit_bytes(f"<{before}>".encode(), old, new, replace_all=replace_all).data.decode()
    except ToolError:
        return
    assert after[0] + after[-1] == "<>"
    for letter in set("ab") - {*old, *new}:
        assert after.count(letter) == before.count(letter)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, "a\nb"),
        ("a\n", ""),
        ("a\nb", "a\nb\n"),
        ("x\n" * 20, "x\n" * 21),
        ("".join(f"{n}\n" for n in range(40)), "".join(f"{n}\n" for n in range(40) if n % 15 != 9)),
    ],
)
def test_git_can_apply_the_diff(tmp_path, before, after):
    if before is not None:
        (tmp_path / "f").write_text(before)
    diff = unified_diff("f", before and before.encode(), after.encode())
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text() == after


@pytest.mark.parametrize("line", ["{}\n", "same\n", "{} a\n\n}}\n"])
def test_a_diff_stays_small(line):
    middle = "".join(line.format(n) for n in range(5_000))
    diff = unified_diff("f", middle.encode(), f"first\n{middle}last\n".encode())
    assert diff.count("\n") == 12 and "\n-" not in diff


@settings(fuzz, max_examples=40)
@given(*[st.lists(st.sampled_from("abc"), max_size=12)] * 2, st.sampled_from([1, 30]))
def test_changed_blocks_account_for_every_line(old, new, times):
    old, new = old * times, new * times
    blocks = changed_blocks(old, new)
    gone, come = (Counter(line for block in blocks for line in block[side]) for side in (0, 1))
    assert Counter(old) - gone + come == Counter(new) and bool(blocks) == (old != new)


def test_a_character_that_was_cut_off_is_kept():
    data = "café naïve ".encode() + b"\xe2"
    edited = edit_bytes(data, "naïve \ufffd", "→ naïve \ufffd").data
    assert edited == data.replace(b"na", "→ na".encode())


GUESSES = "utf-8 cp1252 cp1255 cp874 koi8-r iso8859-1 cp932 cp949 gb18030 big5hkscs euc_jis_2004"
without_zeros = st.binary(max_size=40).map(lambda data: data.replace(b"\0", b""))


@settings(fuzz, max_examples=400)
@given(without_zeros, without_zeros, st.sampled_from(GUESSES.split()))
def test_an_edit_keeps_every_other_byte_whatever_the_guess(above, below, guess):
    found = {"encoding": guess, "mime_type": "text/plain"}
    with mock.patch("chardet.detect", return_value=found):
        edited = edit_bytes(above + b"\n\n limit = 10 \n" + below, "limit = 10", "size = 2")
    assert edited.data == above + b"\n\n size = 2 \n" + below


@pytest.mark.parametrize(
    ("first_line", "codec"),
    [
        ("# -*- mode: python; coding: latin-1 -*-", "latin-1"),
        ("# vim: set fileencoding=latin-1 :", "latin-1"),
        ("# This Python file uses the following encoding: latin-1", "latin-1"),
        ("#encoding: latin-1", "latin-1"),
        ("<?xml version='1.0' encoding='ISO-8859-1'?>", "latin-1"),
        ("page = '<meta charset=\"windows-1251\">'", "utf-8"),
        ("Save it in the encoding: latin1", "utf-8"),
    ],
)
def test_only_a_declaration_sets_the_encoding_of_a_new_file(first_line, codec):
    assert rewrite_bytes(b"", f"{first_line}\né\n") == f"{first_line}\né\n".encode(codec)


def test_entries_added_to_a_lock_file_are_not_paired_with_their_lookalikes():
    def entries(name, count):
        shared = ["dev: true", "optional: true", "license: MIT"]
        return [line for n in range(count) for line in (f"{name}{n}", *shared, f"os: {n}")]

    old = [*entries("rolldown", 30), "end"]
    new = [*entries("oxlint", 30), *old, "vite"]
    assert changed_blocks(old, new) == [([], entries("oxlint", 30)), ([], ["vite"])]
