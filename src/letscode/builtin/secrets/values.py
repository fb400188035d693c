"""Which values are secrets. A mask on anything else would garble the user's source code."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

_SECRET_ENDINGS = (
    *("secret", "token", "password", "passwd", "passphrase", "apikey", "credential"),
    *("credentials", "mnemonic"),
)
_SECRET_WORDS = {"pass", "pwd", "pw", "pin", "pat", "psk", "auth"}
_MAYBE_SECRET_WORDS = {"key", "keys", "salt", "pepper", "seed", "cookie", "signature", "secrets"}
# As the last word of a name, these say that the value is about a secret, and is not one.
_ABOUT_A_SECRET = {
    *("file", "path", "dir", "sock", "url", "uri", "endpoint", "host", "domain", "name", "user"),
    *("username", "email", "type", "mode", "method", "provider", "backend", "header", "prefix"),
    *("algorithm", "ttl", "in", "expiry", "timeout", "id", "arn", "env", "command", "cmd"),
}
_PUBLIC = {"public", "publishable", "sha", "commit", "revision", "digest", "version", "model"}
_NO_SECRET = (
    r"(?i)\$[{(].*|\$(?-i:[A-Z_]+)|%\w+%|<.*>|\{\{.*\}\}|\W*|x+|.*(?:xxxx|\*\*\*|\.\.\.)"
    r"|.*(?<![a-z\d])(?:your|example|(?:change|replace)[-_ ]?(?:me|this)|placeholder)"
    r"(?![a-z]).*"
    r"|(?:true|false|yes|no|on|off|none|null|todo|dummy|test(?:ing)?|dev(?:elopment)?|local|admin"
    r"|root|user|guest|default|(?:my|super)?(?:secret|pass(?:word)?)|token|postgres|mysql|redis"
    r"|mongo|minioadmin|ollama|empty)[-_]?\d{0,4}|\d{1,3}"
)
_PATH = r"(?:~|\.{0,2})/[\w./ @+-]*|[\w./-]+\.(?:json|pem|key|crt|txt|ya?ml|toml|p12|p8)"
_LOGIN_IN_URL = r"://([^\s:/@]{0,200}+)(:[^\s/]{1,500})?@"
_FIELD = r"(?i)((?:password|pwd|secret|token|key|sig)=|bearer |basic )([^\s;&\"']+)"
_ALSO_PLAIN = ("key=", "sig=", "bearer ", "basic ")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_ISSUED = ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-", "AKIA")
_MADE_UP = r"(?i)(?<![a-z])(?:test(?:ing|s)?|fake|dummy|mock|insecure|not.a.real)(?![a-z])"
_PRIVATE_KEY = r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){0,16000})"
_SHORTEST_LINE = 12


def secrets_of_variable(name: str, value: str, *, in_a_file: bool) -> Iterator[tuple[str, str]]:
    """Give each text to mask, with what must stand before it, or "" if it is masked anywhere.

    `in_a_file` of secrets, whatever looks drawn at random is one, under any name.
    """
    words = _words(name)
    is_sure = any(word.endswith(_SECRET_ENDINGS) or word in _SECRET_WORDS for word in words)
    may_be = not _MAYBE_SECRET_WORDS.isdisjoint(words)
    if not is_sure and not _PUBLIC.isdisjoint(words):
        return
    is_named = (is_sure or may_be) and words[-1] not in _ABOUT_A_SECRET and name != "PWD"
    if any(sign in value for sign in ("@", "=", ": ")):
        yield from _inside_an_address(value)
    if not (is_named or in_a_file or value.startswith(_ISSUED)):
        return
    if "\n" in value or "\\n" in value:
        yield from _lines(value, is_named=is_named)
        if "\n" in value or "-----" in value:
            return
    tokens = _random_tokens(value)
    if _is_path(value, tokens):
        return
    if not is_named or (not tokens and re.fullmatch(_NO_SECRET, value)):
        yield from ((token, "") for token in tokens)
    elif _is_unlike_a_word(value):
        yield from ((spelling, "") for spelling in _spellings(value))
        yield from ((token, "") for token in tokens)
    elif words[-1].endswith(_SECRET_ENDINGS) or words[-1] in _SECRET_WORDS or "api" in words:
        for sign in ("=", " = ", "= ", " =", ": "):
            yield from ((value, f"{name}{sign}{mark}") for mark in ("", '"', "'"))
        yield from ((value, before) for before in ("password ", "<password>") if name == "PASSWORD")


def private_key_lines(text: str) -> list[str]:
    """List the lines of the private keys in any text, such as a service account's JSON."""
    blocks = " ".join(re.findall(_PRIVATE_KEY, text)).replace("\\n", " ")
    lines = re.findall(r"[A-Za-z\d+/]{40,}=*", blocks)
    return [line for line in lines if not line.islower() and _looks_random(line)]  # Not hashes.


def is_made_up(value: str) -> bool:
    """Say whether it is words alone, one of which says that it is for tests."""
    is_words = re.fullmatch(r"[\w -]+", value) and not _random_tokens(value)
    return bool(is_words and re.search(_MADE_UP, value))


def _words(name: str) -> list[str]:
    if not (name.isupper() or name.islower()):
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    words = name.lower().replace("-", "_").replace(".", "_").split("_")
    return [word.rstrip("0123456789") for word in words if not word.isdigit()] or [""]


def _inside_an_address(value: str) -> Iterator[tuple[str, str]]:
    """Find the password of a URL, a connection string or a header. The rest stays."""
    found = re.findall(_FIELD, value)
    for user, password in re.findall(_LOGIN_IN_URL, value):
        found += [(f"//{user}:", password[1:]), *(("//", t) for t in _random_tokens(user))]
    for before, secret in found:
        may_be_plain = before.lower() in _ALSO_PLAIN or re.fullmatch(_NO_SECRET, secret)
        if may_be_plain and not _random_tokens(secret):
            continue
        if _is_unlike_a_word(secret):
            yield from ((spelling, "") for spelling in (secret, *_spellings(unquote(secret))))
        else:
            yield secret, before


def _lines(value: str, *, is_named: bool) -> Iterator[tuple[str, str]]:
    """Mask line by line, since output comes in lines, and often with a number before each."""
    is_secret = is_named or "PRIVATE KEY" in value
    for line in re.split(r"(?:\\r)?\\n|\n", value):
        line = line.strip()
        if is_secret and len(line) >= _SHORTEST_LINE and "-----" not in line:
            yield line, ""
        else:
            yield from ((token, "") for token in _random_tokens(line))


def _spellings(value: str) -> list[str]:
    """List how programs print a value: plainly, in JSON, and in a URL."""
    return [*dict.fromkeys((value, json.dumps(value)[1:-1], quote(value, safe="")))]


def _is_unlike_a_word(value: str) -> bool:
    if len(value) >= 16:
        return True
    has_digit = re.search(r"\d", value) and not re.fullmatch(r"[\d.:-]+", value)
    return len(value) >= 8 and bool(has_digit or re.search(r"[^\w ./:-]|[a-z][A-Z].*[A-Z]", value))


def _is_path(value: str, tokens: list[str]) -> bool:
    """Say whether it is a path. One with a random part needs a dot, or it may be Base64."""
    return bool(re.fullmatch(_PATH, value)) and (not tokens or "." in value)


def _random_tokens(text: str) -> list[str]:
    """List the parts of a text that look drawn at random, each with its issuer's prefix."""
    if len(text) < 16:
        return []
    letters = r"[\w+-]{16,}" if "://" in text else r"[\w+/-]{16,}=*"
    return [token for token in re.findall(letters, text) if _looks_random(token)]


def _looks_random(token: str) -> bool:
    if re.search(_UUID, token):
        return True
    runs = [run for run in re.split(r"[\W_]+", token) if len(run) >= 8]
    switches = sum(
        len(re.findall(r"\d[a-zA-Z]|[a-zA-Z]\d|[a-z][A-Z](?![a-z]{2})", r)) for r in runs
    )
    return sum(map(len, runs)) >= 14 and switches >= 3
