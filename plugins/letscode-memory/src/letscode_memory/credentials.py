"""Telling a secret from a sentence about one."""

import re

from letscode import LetscodeError

_PRIVATE_KEY = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File-|AGE-SECRET-KEY-1")
_ISSUED = re.compile(
    r"(?<![\w-])(?:"
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{30}|gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20}"
    r"|gl(?:pat|rt|dt)-[\w-]{16}|xox[a-z]-\d[\w-]{8}|xapp-\d-[\w-]{10}|ya29\.[\w-]{20}"
    r"|[sr]k_(?:live|test)_\w{10}|(?:hf|npm|gsk|whsec|shpat|dop_v1)_[A-Za-z0-9]{24}"
    r"|pypi-AgE[\w-]{20}|SG\.[\w-]{16,99}\.[\w-]{16}|eyJ[\w-]{8,999}+\.eyJ[\w-]{8}"
    r"|(?:sk|xai)-(?:(?:ant-api|proj-|or-v1-)[\w-]{16}|[\w-]{0,24}?[A-Za-z0-9]{16})"
    r"|hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{16}"
    r")"
)
_URL = re.compile(r"://[^\s:/@]{0,200}+:(?!\d{1,5}[/?])([^\s@]{1,500}+)@[\w\[]")
_OPTION = re.compile(
    r"(?:\b(?:Bearer|Basic) +(?=\S{16})|--(?:password|token|api-key|secret) +|sshpass +-p *"
    r"|\bmysql\w* [^\n]{0,200}?(?<= )-p|\bcurl [^\n]{0,200}?(?:-u|--user) +[^\s:]{1,99}:)(\S+)"
)
_LABELLED = re.compile(
    r"(?P<label>pass(?:word|wd|phrase|code)|(?<![a-z])pwd?|secret|token|key|credentials?"
    r"|(?:(?<=_)|(?<=db )|(?<=root )|(?<=admin )|(?<=login ))pass)(?![a-z])"
    r"(?P<link>[\"'*`]{0,2} ?[:=]+>?[* \t]*"
    r"|(?: (?:for|of|to|on|in|at)(?: \S{1,60}){1,5}?)?(?::| (?:is|was|=|to):?)(?: now)? +| +)"
    r"(?=(?P<value>\S{1,500}))",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"[$%<{\[(~/@]|\.\.?/|[*x.…•]{3}|(?:your|my)[-_]|\w+://|\w+(?:\.\w+)*+[(\[]"
    r"|(?:pass(?:word|wd)?|pwd?|secret|token|none|null|true|false|redacted)$",
    re.IGNORECASE,
)
_NAME_OR_PATH = re.compile(
    r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[\w.-]*(?:/[a-z0-9_.-]*)+"
    r"|[\w/.-]+\.(?:py|[jt]sx?|json|ya?ml|toml|env|txt|pem|md|go|rs)(?::\d+)?"
)
_TERM = re.compile(
    r"(?:sha|argon|pbkdf|base|aes|md|utf|oauth|[her]s|ed|x|v)-?\d[\w.-]{0,12}|1password"
    r"|\d{1,4}\+?-?[a-z]{2,10}|\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)


def refuse_credentials(*texts: str) -> None:
    if found := credential_in("\n".join(texts)):
        raise LetscodeError(
            f"Not saved: this seems to hold {found}. Note where the secret lives instead, such as "
            "a password manager or the name of an environment variable."
        )


def credential_in(text: str) -> str | None:
    """What kind of secret `text` seems to hold, if any."""
    if _PRIVATE_KEY.search(text):
        return "a private key"
    if _ISSUED.search(text):
        return "a key or token"
    if any(not _PLACEHOLDER.match(found[1]) for found in _URL.finditer(text)):
        return "a URL with a password"
    if any(_unlike_a_word(_literal(found[1])) for found in _OPTION.finditer(text)):
        return "a password or token"
    for found in _LABELLED.finditer(text):
        password = found["label"][0] in "pP"
        if _is_password(found) if password else _is_key(found):
            return "a password" if password else "a key or token"
    return None


def _literal(value: str) -> str:
    """The bare value; empty if it only points at one, like `$TOKEN` or `config/keys.toml`."""
    value = value.lstrip("\"'`“‘").rstrip("\"'`”’.,;:)}")
    pointer = _PLACEHOLDER.match(value) or _NAME_OR_PATH.fullmatch(value) or _TERM.fullmatch(value)
    return "" if pointer else value


def _unlike_a_word(value: str) -> bool:
    return len(value) >= 6 and re.search(r"[\d!@#$%^&*+=]", value) is not None


def _is_password(found: re.Match[str]) -> bool:
    value, link = _literal(found["value"]), found["link"]
    if len(value) < 4 or _unlike_a_word(value):
        return len(value) >= 4
    if not link.strip():
        return False
    if len(value) >= 16 and value.count("-") >= 2:
        return True
    after = found.string[found.end("value") : found.end("value") + 2]
    last = after[:1] in ("", "\n") or found["value"][-1] in ".,;"
    if "=" in link or found["value"][0] in "\"'“‘" or (last and ":" in link):
        return True
    # "The password is swordfish", but not "The password is rotated".
    return last and not re.search(
        r"(?:ed|ing|ble|ive|al|ory|less|ly|where|ique)$|^(?:\w{4}|blank|empty|wrong|short|"
        r"private|public|secure|strong|unknown|unset|random|different|vault|keychain)$",
        value,
        re.IGNORECASE,
    )


def _is_key(found: re.Match[str]) -> bool:
    value, label = _literal(found["value"]), found["label"].lower()
    before = found.string[max(found.start() - 12, 0) : found.start()].lower()
    if label == "key" and not re.search(
        r"(?:api|access|secret|private|auth|account|licen[cs]e|signing|encryption|master)[ _-]?$",
        before,
    ):
        # Any "key" may be a cache key or a column, so it must look random, and not like a hash.
        classes = all(re.search(kind, value) for kind in (r"\d.*\d", "[a-z]", "[A-Z].*[A-Z]"))
        return len(value) >= 20 and classes
    if "=" in found["link"] and (label != "token" or before[-1:] == "_") and len(value) >= 8:
        return True
    if not found["link"].strip() and len(value) < 16:
        return False
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    if label == "token" and re.fullmatch("[0-9a-f]{7,12}", value):
        return False  # "The fix for the token is 3f9a1c2."
    return (len(value) >= 8 and bool(mixed)) or (len(value) >= 24 and value.isalnum())
