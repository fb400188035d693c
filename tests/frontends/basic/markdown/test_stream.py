import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.frontends.basic.markdown import splitter
from letscode.frontends.basic.markdown.stream import MarkdownStream
from letscode.frontends.shared.style import Paint, cells
from letscode.util.text import printable

COLOURS = Paint(styled=True, coloured=True)


def drawn(text, width=60, step=None, paint=COLOURS):
    stream, out = MarkdownStream(paint), ""
    for start in range(0, len(text), step or len(text) or 1):
        stream.feed(text[start : start + (step or len(text))])
        out += stream.take(width)
        stream.preview(width)
    stream.close()
    return out + stream.take(width)


def shown(text, width=60, step=3):
    return printable(drawn(text, width, step)).removesuffix("\n")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Title #\ntext", "Title\n\ntext"),
        ("Title\n=====\ntext", "Title\n\ntext"),
        ("some **bold\nover lines** and *more*", "some bold\nover lines and more"),
        ("- one\n  - two\n\n10. ten\n    more", "• one\n  • two\n\n10. ten\n    more"),
        ("> quoted\n> > deeper", "│ quoted\n│ │ deeper"),
        ("a\n\n\n\nb", "a\n\nb"),
        ("a\r\n\r\n```\r\nb\r\n```\r\n", "a\n\nb"),
        ("[docs](https://example.org/é)", "docs (https://example.org/é)"),
        ("\x1b[2Jplain\x1b]0;title\x07", "plain"),
        ("| a | b |\n|---|--:|\n| `x|y` | 100 |", "a       b\n─────────\nx|y   100"),
    ],
)
def test_markdown_is_drawn(source, expected):
    assert shown(source) == expected


@pytest.mark.parametrize(
    "text",
    [
        "list[int] in [/usr/lib] is [bold]not[/bold] :smile:",
        "handlers[name](event) and grid[0][1]",
        "List<T> and <div>&amp;</div>",
        "__init__.py, snake_case_name and 2*3*4",
        "*args, **kwargs and src/**/*.py",
        "[note]: https://example.org",
        ">>> 1 + 1",
        "#include <stdio.h>",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "source",
    [
        "```python\n{}\n```",
        "~~~no-such-language\n{}\n~~~",
        "````md\n{}\n````",
        "```js\n{}",
    ],
)
def test_code_can_be_copied(source):
    code = f"def f():\n\n\treturn '{'x' * 5000}'  \n    # **not bold**\n\n\n- f()"
    assert shown(source.format(code), step=50) == code


def test_code_in_a_list_or_a_quote_has_no_indent():
    source = (
        "1. Run:\n   ```sh\n   if x; then\n     y\n   ```\n2. ```\n   z\n   ```\n> ```\n> q\n> ```"
    )
    assert shown(source) == "1. Run:\n\nif x; then\n  y\n\n2. \n\nz\n\nq"


@pytest.mark.parametrize(
    ("language", "opening", "colour"), [("python", 'x = """', "32"), ("js", "/* start", "2")]
)
def test_colour_carries_over_the_lines_of_a_long_string_or_comment(language, opening, colour):
    lines = "".join(f"if line {n}\n" for n in range(40))
    assert f"\x1b[{colour}mif line 39" in drawn(f"```{language}\n{opening}\n{lines}", step=5)


def test_no_color_keeps_emphasis_only():
    out = drawn("# T\n`a` **b**\n```python\nimport os\n```", paint=Paint(True, coloured=False))
    assert set(re.findall(r"\x1b\[([\d;]+)m", out)) == {"0", "1", "1;4"}


def test_prose_wraps_at_words_under_its_bullet():
    assert shown("- alpha **beta gamma** delta", 14) == "• alpha beta\n  gamma delta"
    assert max(map(cells, shown("漢字" * 30, 21).split("\n"))) == 20


def test_an_address_is_left_for_the_terminal_to_wrap():
    address = f"https://example.org/{'x' * 90}"
    assert shown(f"- see *{address}* now", 40) == f"• see\n  {address}\n  now"


def test_a_tab_in_an_unfinished_line_of_code_is_shown_as_space():
    stream = MarkdownStream(COLOURS)
    stream.feed("```go\n\treturn")
    assert printable(stream.preview(60)[-1]) == "        return"


@pytest.mark.parametrize(
    "unit", ["word ", "x", "line\n", "- item\n", "|a|b|\n|-|-|\n", "> q\n", "```\n", "*a ["]
)
@pytest.mark.parametrize("opening", ["", "```\n"])
def test_what_is_held_back_does_not_grow(opening, unit):
    blocks = splitter.Splitter()
    blocks.feed(opening)
    for _ in range(200):
        blocks.feed(unit * 100)
        blocks.take()
    held = sum(len(line) for block in blocks.peek() for line in block.lines)
    assert held <= 3 * splitter.MAX_TEXT


PIECES = [
    *["\n", "\n", "\n\n", " ", "    ", "\t", "\r", "\x1b", "\x1b[31m", "\u2028", "\xa0", "漢"],
    *["```", "```py", "~~~", "`", "# ", "> ", ">", "- ", "1. ", "---", "===", "|", "|-|-|"],
    *["*", "**", "_", "__", "~~", "[", "](", "a.b)", ")", "\\", "<br>", "\ud83d", "long " * 450],
]
texts = st.lists(st.sampled_from([*PIECES, *["@"] * 12]) | st.text(max_size=3), max_size=40)


@settings(max_examples=250)
@given(texts, st.integers(5, 400), st.integers(10, 100))
def test_any_text_is_safe_and_the_same_however_it_arrives(pieces, step, width):
    text = "".join(pieces)
    out = drawn(text, width, max(step, len(text) // 6))
    assert printable(out) == printable(drawn(text, width))
    assert printable(out) == re.sub(r"\x1b\[[\d;]+m", "", out)


@settings(max_examples=250)
@given(st.lists(st.sampled_from([*PIECES[:-1], *["@"] * 12]), max_size=40))
def test_every_word_is_shown_once(pieces):
    text = "".join(f" W{n}W " if piece == "@" else piece for n, piece in enumerate(pieces))
    # What follows a fence names the language, and an escape sequence takes its last letter.
    kept = re.sub(r"(```|~~~).*|\x1b.*", "", text)
    out = shown(text, 2000, step=7)
    assert all(out.count(word) <= 1 for word in re.findall(r"W\d+W", text))
    assert all(word in out for word in re.findall(r"W\d+W", kept))


def test_only_a_table_loads_rich():
    code = "import sys, letscode.frontends.basic.markdown.stream; sys.exit('rich' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
