"""From what a terminal sends to key presses: extended keys, pastes, and codes that mean nothing.

The extended keys are those of kitty's keyboard protocol and of xterm's `modifyOtherKeys`.
"""

import re
from collections.abc import Callable

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

# Some terminals take these codes for a style, so each ends by resetting the style.
XTERM_KEYS_ON, XTERM_KEYS_OFF = "\x1b[>4;1m\x1b[0m", "\x1b[>4m\x1b[0m"
# 5 asks for unambiguous codes, each with the key that is in the same place on a US keyboard.
KITTY_KEYS_ON, KITTY_KEYS_OFF = "\x1b[>5u", "\x1b[<u"
KITTY_QUESTION = "\x1b[?u"

_KITTY_ANSWER = re.compile(r"\x1b\[\?\d+u")
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_SEQUENCE = re.compile(
    r"\x1b\[\[[A-E]"  # the Linux console's function keys
    r"|\x1b\[\d+\$(?![a-z])"  # rxvt's shifted keys
    r"|\x1b\[[0-?]*[ -/]*[@-Z\\-~]"
    r"|\x1bO\d*[@-~]"
    r"|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)"  # answers to another program's questions
)
_UNFINISHED = re.compile(r"\x1b(?:\[\[|\[[0-?]*[ -/]*|O\d*|[\]P_][^\x07\x1b]{0,4096}\x1b?)?\Z")
_KITTY = re.compile(r"\x1b\[(\d{1,7})(?::(\d{0,7}))?(?::(\d{1,7}))?(?:;(\d{1,3}))?u")
_XTERM = re.compile(r"\x1b\[27;(\d{1,3});(\d{1,7})~")
_MODIFIED = re.compile(r"\x1b\[(\d{1,3});(\d{1,3})([A-Z~])")

_SHIFT, _ALT, _CTRL, _LOCKS = 1, 2, 4, 64 | 128
_KEYPAD = dict(enumerate("0123456789./*-+\r=,", 57399)) | {
    code: f"\x1b[{end}"
    for code, end in enumerate(("D", "C", "A", "B", "5~", "6~", "H", "F", "2~", "3~"), 57417)
}
_WITH_CTRL = {"/": "\x1f", "-": "\x1f", " ": "\x00", "\x7f": "\x17"}


class KeyParser(Vt100Parser):
    """Passes on only what prompt_toolkit knows, which would type any other code as text."""

    def __init__(self, on_key: Callable[[KeyPress], None], on_kitty: Callable[[], None]) -> None:
        super().__init__(lambda key: on_key(_without_code(key)))
        self._on_key, self._on_kitty = on_key, on_kitty
        self._held = ""
        self._pasted: list[str] | None = None

    def feed(self, data: str) -> None:
        data, self._held = self._held + data, ""
        while data:
            data = self._read_keys(data) if self._pasted is None else self._read_paste(data)

    def flush(self) -> None:
        # What is held may be Esc alone, or Alt with a key. Half a longer code waits for its end.
        if self._pasted is None and (len(self._held) <= 2 or self._held[1] != "["):
            held, self._held = self._held, ""
            super().feed(held)
        super().flush()

    def _read_keys(self, data: str) -> str:
        """Take keys up to the end of the first code, and return the rest."""
        if found := _SEQUENCE.search(data):
            super().feed(data[: found.start()])
            self._read_code(found[0])
            return data[found.end() :]
        if unfinished := _UNFINISHED.search(data):
            data, self._held = data[: unfinished.start()], unfinished[0]
        super().feed(data)
        return ""

    def _read_code(self, code: str) -> None:
        super().flush()
        if code == _PASTE_START:
            self._pasted = []
        elif _KITTY_ANSWER.fullmatch(code):
            self._on_kitty()
        elif key := _extended_key(code):
            character, modifiers = key
            if character == "\r" and modifiers:
                self._on_key(KeyPress(Keys.Enter, code))
            else:
                super().feed(_as_usually_sent(character, modifiers))
        elif (code := _without_locks(code)) in ANSI_SEQUENCES:
            super().feed(code)
        super().flush()

    def _read_paste(self, data: str) -> str:
        """Gather a paste in pieces, since searching all of it at every read is quadratic."""
        assert self._pasted is not None
        text, ended, rest = data.partition(_PASTE_END)
        if ended:
            self._on_key(KeyPress(Keys.BracketedPaste, "".join([*self._pasted, text])))
            self._pasted = None
        else:  # The end mark may have been cut in two.
            self._pasted.append(text[: -len(_PASTE_END)])
            self._held = text[-len(_PASTE_END) :]
        return rest


def _without_code(press: KeyPress) -> KeyPress:
    """Drop a named key's code, or one with no binding, such as Ctrl+F9, would be typed as it."""
    return KeyPress(press.key, "") if press.data.startswith("\x1b") else press


def _extended_key(code: str) -> tuple[str, int] | None:
    """Return the key's own text, which is empty for one without any, and its modifiers."""
    if xterm := _XTERM.fullmatch(code):
        number, modifiers = int(xterm[2]), _modifiers(xterm[1])
    elif kitty := _KITTY.fullmatch(code):
        number, modifiers = int(kitty[1]), _modifiers(kitty[4])
        if modifiers & _CTRL and kitty[3] and number > 127:
            number = int(kitty[3])
        elif modifiers & _SHIFT and kitty[2]:
            number = int(kitty[2])
    else:
        return None
    has_text = number < 128 or (number < 0x110000 and chr(number).isprintable())
    return _KEYPAD.get(number, chr(number) if has_text else ""), modifiers


def _modifiers(field: str | None) -> int:
    return max(int(field or 1) - 1, 0) & ~_LOCKS


def _as_usually_sent(key: str, modifiers: int) -> str:
    """Return what a plain terminal sends for this key, or nothing if it cannot send it."""
    if len(key) != 1:
        return key
    if modifiers & ~(_SHIFT | _ALT | _CTRL):  # Super, Hyper or Meta
        return ""
    if key == "\t" and modifiers & _SHIFT:
        return "\x1b[Z"
    if modifiers & _CTRL:
        has_code = key.isascii() and "@" <= key.upper() <= "_"
        key = chr(ord(key) & 0x1F) if has_code else _WITH_CTRL.get(key, "")
    elif modifiers & _SHIFT:
        key = key.upper()
    return f"\x1b{key}" if key and modifiers & _ALT else key


def _without_locks(code: str) -> str:
    """Take Caps Lock and Num Lock out of a code, since kitty counts them as modifiers."""
    if not (found := _MODIFIED.fullmatch(code)):
        return code
    number, modifiers, final = found[1], _modifiers(found[2]), found[3]
    if modifiers:
        return f"\x1b[{number};{modifiers + 1}{final}"
    return f"\x1b[{number}~" if final == "~" else f"\x1b[{final}"
