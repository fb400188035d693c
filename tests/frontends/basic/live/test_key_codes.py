import pytest

from letscode.frontends.basic.live.key_codes import KeyParser


def read(*pieces):
    presses, answers = [], []
    parser = KeyParser(presses.append, lambda: answers.append("kitty"))
    for piece in pieces:
        parser.feed(piece)
    parser.flush()
    return [(getattr(press.key, "value", press.key), press.data) for press in presses] + answers


@pytest.mark.parametrize(
    ("sent", "usual"),
    [
        ("\x1b[27u", "\x1b"),
        ("\x1b[99;5u", "\x03"),
        ("\x1b[99;133u", "\x03"),  # with Num Lock
        ("\x1b[1089::99;5u", "\x03"),  # on a Russian layout
        ("\x1b[27;5;111~", "\x0f"),
        ("\x1b[98;3u", "\x1bb"),
        ("\x1b[44:60;4u", "\x1b<"),
        ("\x1b[9;2u", "\x1b[Z"),
        ("\x1b[32;2u", " "),
        ("\x1b[57414u", "\r"),  # the keypad's Enter
        ("\x1b[1;129A", "\x1b[A"),
        ("\x1b[3;65~", "\x1b[3~"),
    ],
)
def test_an_extended_key_is_its_usual_self_however_it_is_cut(sent, usual):
    assert read(sent) == read(*sent) == read(usual) != []


@pytest.mark.parametrize(
    "code",
    [
        "\x1b[57376u",
        "\x1b[99;9u",
        "\x1b[27;5;49~",
        "\x1b[200;5~",
        "\x1b[20;5~",
        "\x1b[I",
        "\x1b[9999999u",
        "\x1b[?62;4c",
        "\x1b]11;rgb:00/00/00\x1b\\",
        "\x1bOz",
        "\x1b[3$",
    ],
)
def test_no_code_is_typed(code):
    for presses in (read(f"A{code}B"), read("A", *code, "B")):
        assert "".join(data for _, data in presses) == "AB"


@pytest.mark.parametrize("code", ["\x1b[13;2u", "\x1b[27;2;13~"])
def test_shift_enter_can_be_told_from_enter(code):
    assert read(code) == [("c-m", code)]


def test_a_paste_is_one_key_and_its_codes_are_text():
    sent = "\x1b[200~a\x1b[99;5u\rb\x1b[201~c\x1b[?0u"
    expected = [("<bracketed-paste>", "a\x1b[99;5u\rb"), ("c", "c"), "kitty"]
    assert read(sent) == read(*sent) == expected
