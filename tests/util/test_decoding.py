import pytest

from letscode import decode_text, readable_text, text_codec
from letscode.util.files import read_unicode

ASCII_LINES = "x = 1\n" * 60_000


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Le système a été créé à Paris.\n", "cp1252"),
        ("It costs £5, or £6 by post", "cp1252"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Остаток товара на складе", "cp1251"),
        ("日本語のコメントです①", "cp932"),
        ("这是一个中文注释", "gb18030"),
        ("한국어 주석입니다", "cp949"),
        ("這是一個中文註釋", "cp950"),
        ("ภาษาไทยง่ายมาก", "cp874"),
        ("# coding: koi8-r\nя = 1\n", "koi8-r"),
        ("# Итог: total\n", "utf-16-le"),
        ("é", "utf-8-sig"),
        ("é", "utf-16"),
        ("é", "utf-32"),
    ],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, codec):
    assert decode_text(text.encode(codec)) == text


UTF8 = {
    "empty": "",
    "ascii": "x = 1\n",
    "an emoji": "ok ✅",
    "an accent far down": ASCII_LINES + "é",
    "a form feed": "This library is free software; you can redistribute it.\n\f\n" * 20,
    "colours": "\x1b[31mfailed\x1b[0m\n",
    "a quoted charset": "page = '<meta charset=\"shift_jis\">'\n",
    "a stale declaration": "# coding: latin-1\né = 1\n",
    "the first letters of a bitmap": "BMW notes\n",
}


@pytest.mark.parametrize("text", UTF8.values(), ids=UTF8)
def test_utf8_is_never_misread(text):
    assert (text_codec(text.encode()), readable_text(text.encode())) == ("utf-8", text)


@pytest.mark.parametrize("data", [bytes(range(256)), bytes(100), b"text " * 50 + b"\0"])
def test_binary_data_is_not_text(data):
    assert text_codec(data) is None


def test_a_beginning_that_ends_within_a_character_keeps_its_encoding():
    data = "日本語のコメントです。\n".encode("cp932") * 12_000
    assert {text_codec(data[: (256 << 10) + more]) for more in (0, 1)} == {"cp932"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_unicode_format_is_read_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "f").write_bytes("a = 'é'\r\n".encode(encoding))
    assert read_unicode(tmp_path / "f") == "a = 'é'\n"


def test_a_unicode_format_in_a_legacy_encoding_names_the_line(tmp_path):
    (tmp_path / "f").write_bytes(b"a = 1\n# caf\xe9\n")
    with pytest.raises(OSError, match="Line 2 is not UTF-8; save the file as UTF-8"):
        read_unicode(tmp_path / "f")
