"""The filter of secrets, which tells a secret from a sentence about one.

It is this package's own, because scanners for source code find few of the secrets in prose.
"""

import os
import re

from letscode import LetscodeError
from letscode_memory.text.keys import holds_a_key, looks_random
from letscode_memory.text.words import words

_PRIVATE_KEY = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File-|AGE-SECRET-KEY-1")
_URL = re.compile(r"://[^\s:/@]{0,200}+:(?!\d{1,5}[/?])([^\s@]{1,500}+)@[\w\[]")
_COOKIE = re.compile(
    r"(?:cookie\b[^\n]{0,80}?|sess(?:ion)?[\w.-]{0,12}+|\bsid|[._]sid)[\"']? ?[=:] ?[\"']?"
    r"(?![0-9a-f]{8}-)([\w%.+/-]{16,500}+)",
    re.IGNORECASE,
)
# Which option takes the password, for programs in which it is a single letter.
_PASSWORD_OPTIONS = {
    r"mysql\w*|mariadb\w*|mongo\w*|sshpass|login|7za?|rar": "p",
    r"redis-cli|valkey-cli": "a",
    r"sqlcmd|bcp|zip|unzip|mosquitto_\w+|ipmitool": "P",
    r"ldap\w+": "w",
    r"ssh-keygen": "N",
}
_OPTION = re.compile(
    r"(?:\b(?:Bearer|Basic) +(?=\S{16})"
    r"|(?<!\S)--?[\w-]{0,20}?(?:pass(?:word|wd)?|token|api-key|secret) +"
    r"|<\w{0,20}?(?i:password|secret|token|apikey)>(?=[^\s<]+</)"
    r"|\bhtpasswd -\w*b\w* \S+ \S+ |\bnet user \S+ "
    r"|\brequirepass +|(?:\bsqlplus |:thin:)\w+/|\becho (?=\S+ ?\| ?sudo -S)"
    r"|\bauth ?= ?\(\S+, ?"
    r"|\bcurl [^\n]{0,200}?(?:-u|--user) +[^\s:]{1,99}:|\bpass:|(?i:identified by) +|-U ['\"]?\w+%|"
    + "|".join(rf"\b(?:{p}) (?:[^\n]{{0,200}}? )?-{o} *" for p, o in _PASSWORD_OPTIONS.items())
    + r")(\S+)"
)
_LOGIN = re.compile(
    r"(?:\b(?:admin|root|administrator) ?[/:] ?"
    r"|\bpassword,[^\n.]{1,60}, is |(?<!\S)(?=\S+ is (?:the|my|our)(?: \w+)? password)"
    r"|\b(?:security answer|pre-?shared key|psk|community string)(?: is|:| ?=) ?"
    r"|\b(?:log ?in|sign ?in|creds|credentials|account|wi-?fi|zugang\w*|user is)\b[^\n]{0,60}?"
    r"\w(?: / |:| with (?!\S+ / )))(\S+)",
    re.IGNORECASE,
)
_AFTER_A_HINT = re.compile(
    r"(?:pass(?:word|wd|phrase)|basic auth|\w / |add_?user|useradd|\bssh \w+@\S+"
    r"|(?:unlock|open|decrypt)\w{0,2} (?:it )?with)(?=([^\n]{1,80}))",
    re.IGNORECASE,
)
_PIN = re.compile(
    r"\b(?:PIN|CV[VC]|(?i:passcode|(?:door|alarm|access|unlock|backup|recovery) codes?))\b"
    r"[^\n.\d]{0,30}?(?: is| are|:|=) *\d{4,12}\b"
)
# "Summer2024!" and "Budget$2026" are passwords in any language, whatever stands before them.
_WORD_AND_NUMBER = re.compile(
    r"(?<![\w/.-])[A-Z][a-z]{3,20}(?:\d{2,4}[!@#$%&*]+|[!$%&*]\d{2,4}|@\d{4})(?![\w/-]|\.\w)",
    re.ASCII,
)
_PHRASE = re.compile(
    r"(?:phrase|mnemonic|seed words)(?: (?:for|of|to)(?: \S{1,60}){1,5}?)?(?: is:?| are|:| ?=) +"
    r"([a-z]{3,12}(?: [a-z]{3,12}){3,23})\.?$",
    re.MULTILINE,
)
_PASSWORD_ELSEWHERE = re.compile(
    r"(?:passwort|kennwort|mot de passe|contraseña|clave(?! (?:primaria|foránea|externa|única))"
    r"|senha|wachtwoord|lösenord|hasło|heslo"
    r"|salasana|şifre|parola|adgangskode|passord|password del|парол|mật khẩu"
    r"|kata sandi|jelszó|κωδικός|كلمة (?:المرور|السر)|رمز عبور|סיסמ|पासवर्ड|รหัสผ่าน"
    r"|密码|密碼|口令|密钥|令牌|パスワード|暗証番号|トークン|비밀번호|비번|암호"
    r"|\bmdp\b|\bpw f[üo]r)(?=([^\n]{1,80}))",
    re.IGNORECASE,
)
_ONE_WORD_AFTER = re.compile(
    r"\w{0,3}? ?(?:[:：=]|是|为|は| ist | lautet | est | es ) ?"
    r"[\"'„“«「]?([!-~]{6,}?)[\"'“”»」]?(?: ?です)?[.。]?"
)
_LABELLED = re.compile(
    r"(?P<label>pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd?|pass|auth|seed)|secret|token|key"
    r"|credentials?)(?![a-z])"
    r"(?P<link>[\"'*`]{0,2} ?[:=]+>?[* \t]*"
    r"|(?: (?:for|of|to|on|in|at)(?: \S{1,60}){1,5}?)?(?::| (?:is|was|=|to):?)(?: now)? +| +)"
    r"(?=(?P<value>\S{1,500}))",
    re.IGNORECASE,
)
# In "the length of a password is twelve", what is twelve is the length.
_NOT_THE_SUBJECT = re.compile(
    r"\b(?:of|for|about|on|behind) (?:an?|the|each|every|any|our) (?:[\w-]+ ){0,2}$", re.IGNORECASE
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
    r"(?i:(?:sha|argon|pbkdf|base|aes|md|utf|oauth|[her]s|ed|x|v|rsa|ecdsa|secp|p|tls|uuidv|pkcs"
    r"|bcrypt|chacha|fido|rfc|iso)[-#]?\d{1,5}[a-z]{0,4}\d?(?:[-.][\w.-]{1,16})?|1password"
    r"|\d{1,4}\+?-?[a-z]{2,10}|\d{4}-\d\d-\d\d)"
    r"|[A-Z]{2,10}-\d{1,6}(?:[-.][\w.-]{1,16})?|#\d{1,6}|[a-z]{2}-[a-z]+-\d"  # A ticket, a region.
)
# A word with a number after it, or with digits in the place of some letters.
_LOWER_CASE_PASSWORD = re.compile(r"[a-z]{4,}\d+|[a-z]{4,}\d[a-z]{4,}|(?:[a-z]+[013457]){2,}[a-z]*")
_DESCRIBING = re.compile(
    r"(?:ed|ing|ble|ive|al|ory|less|ly|where|ique|lich|ig|oire|orio|ido|ado)$|^(?:\w{4}|blank|empty"
    r"|wrong|short|private|public|secure|strong|unknown|unset|random|different|vault|keychain"
    r"|bitwarden|geheim|falsch|abgelaufen)$",
    re.IGNORECASE,
)
# Most texts hold none of these, which saves running the slower patterns.
_SIGN_CHARACTERS = re.compile(r"[=/@_!#$%&*+<]")
_SIGN_WORDS = re.compile(
    r":\S|-\w|pass|pw|pin|secret|token|key|cred|auth|seed|bearer|basic|log ?in"
    r"|sign ?in|account|admin|root|sess|sid|cookie|identified|akia|asia|aiza|ya29|sg\.|eyj"
    r"|kennwort|contrase|clave|senha|wachtwoord|heslo|salasana|parola|adgangskode"
    r"|user|sandi|phrase|mnemonic|psk|answer|unlock|open|decrypt| codes?\b|cv[vc]|mdp"
    r"|zugang|community"
)
_LONG_WORD = re.compile(r"\b\w{24}", re.ASCII)
_KEY_BLOCK = re.compile(
    r"-{0,20}BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:END [A-Z0-9 ]*KEY-*|\Z)", re.DOTALL
)
_ASKS_FOR_NEXT_LINE = re.compile(r"(?:pass\w*|secret|token|key)(?: is)?\W*:\W*$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|CREDENTIALS?|AUTH|COOKIE|_PWD?)$", re.IGNORECASE
)
_LEFT_OUT = "[secret left out]"


def refuse_credentials(text: str) -> None:
    """Raise an error if `text` seems to hold a secret."""
    known = any(value in text for value in _secret_variables())
    if found := credential_in(text) or (known and "the value of one of your secrets"):
        raise LetscodeError(
            f"Not saved: this seems to hold {found}. Note where the secret lives instead, such as "
            "a password manager or the name of an environment variable."
        )


def _secret_variables() -> list[str]:
    """List the values of variables that are named like secrets, even those that look like words."""
    values = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return [value for value in values if len(_literal(value)) >= 8]


def without_credentials(text: str) -> str:
    """Replace each line that seems to hold a secret with a mark."""
    if not _may_hold_one(text):
        return text
    kept, label = [], ""
    for line in _KEY_BLOCK.sub(_LEFT_OUT, text).splitlines():
        kept.append(_LEFT_OUT if credential_in(f"{label} {line}") else line)
        if any(map(str.isalnum, line)):  # Not a blank line or a fence.
            label = line[-80:] if _ASKS_FOR_NEXT_LINE.search(line[-80:]) else ""
    return "\n".join(kept)


def credential_in(text: str) -> str | None:
    """Name the kind of secret that `text` seems to hold, if any."""
    if not _may_hold_one(text):
        return None
    if _PRIVATE_KEY.search(text):
        return "a private key"
    if holds_a_key(text):
        return "a key or token"
    if any(not _PLACEHOLDER.match(found[1]) for found in _URL.finditer(text)):
        return "a URL with a password"
    if any(_unlike_a_word(_literal(found[1])) for found in _OPTION.finditer(text)):
        return "a password or token"
    if any(looks_random(_literal(found[1])) for found in _COOKIE.finditer(text)):
        return "a session cookie"
    if any(_looks_chosen(_literal(found[1])) for found in _LOGIN.finditer(text)):
        return "a password"
    if _PIN.search(text) or any(_names_one(f[1]) for f in _PASSWORD_ELSEWHERE.finditer(text)):
        return "a password"
    hinted = (re.split(r"\. ", found[1])[0] for found in _AFTER_A_HINT.finditer(text))
    if any(_looks_disguised(word) for after in hinted for word in re.split(r"[\s:]+", after)[:7]):
        return "a password"
    if _WORD_AND_NUMBER.search(text) or any(map(_is_passphrase, _PHRASE.finditer(text))):
        return "a password"
    for found in _LABELLED.finditer(text):
        password = found["label"][0] in "pP"
        if _is_password(found) if password else _is_key(found):
            return "a password" if password else "a key or token"
    return None


def _may_hold_one(text: str) -> bool:
    if not text.isascii() or _SIGN_CHARACTERS.search(text):
        return True
    return bool(_SIGN_WORDS.search(text.lower()) or _LONG_WORD.search(text))


def _literal(value: str) -> str:
    """Strip a value bare. Empty if it only points at one, like `$TOKEN` or `config/keys.toml`."""
    value = value.lstrip("\"'`“‘").rstrip("\"'`”’.,;:)}")
    pointer = _PLACEHOLDER.match(value) or _NAME_OR_PATH.fullmatch(value) or _TERM.fullmatch(value)
    return "" if pointer else value


def _unlike_a_word(value: str) -> bool:
    return len(value) >= 6 and re.search(r"[\d!@#$%^&*+=]", value) is not None


def _looks_chosen(value: str) -> bool:
    """Spot a password that a person made up: letters with digits, and a capital or a sign."""
    if re.search(r"[/:]|@\w+\.", value) or not re.search("[a-z]", value):
        return False
    kinds = sum(bool(re.search(kind, value)) for kind in (r"\d", "[A-Z]", "[!@#$%^&*]"))
    return len(value) >= 7 and (kinds >= 2 or _LOWER_CASE_PASSWORD.fullmatch(value) is not None)


def _looks_disguised(word: str) -> bool:
    """Spot digits or signs in place of letters, more of them than any product's name has."""
    value = _literal(word)
    return _looks_chosen(value) and bool(re.search(r"\d[a-z].*[\dA-Z]|\w[!@#$%^&*]", value))


def _is_passphrase(found: re.Match[str]) -> bool:
    """Spot a row of words with none of the small ones that make a sentence."""
    row = found[1].split()
    return words(found[1]) == row and not _DESCRIBING.search(row[0])


def _names_one(after: str) -> bool:
    """Say whether what follows "password", in a language other than English, is one."""
    sentence = re.split(r"\. |。", after)[0]
    if any(_unlike_a_word(_literal(word)) for word in re.findall(r"[!-~]{6,}", sentence)[:6]):
        return True
    alone = _ONE_WORD_AFTER.fullmatch(after.strip("\r"))
    return bool(alone and _literal(alone[1]) and not _DESCRIBING.search(alone[1]))


def _is_about_something_else(found: re.Match[str]) -> bool:
    before = found.string[max(found.start() - 60, 0) : found.start()]
    return found["link"].strip() in ("is", "was") and _NOT_THE_SUBJECT.search(before) is not None


def _is_password(found: re.Match[str]) -> bool:
    value, link = _literal(found["value"]), found["link"]
    before = found.string[max(found.start() - 6, 0) : found.start()].lower()
    means_password = before.endswith(("_", "db ", "root ", "admin ", "login "))
    if _is_about_something_else(found) or (found["label"].lower() == "pass" and not means_password):
        return _looks_chosen(value)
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
    return last and not _DESCRIBING.search(value)


def _is_key(found: re.Match[str]) -> bool:
    value, label = _literal(found["value"]), found["label"].lower()
    before = found.string[max(found.start() - 12, 0) : found.start()].lower()
    if label in ("auth", "seed") or _is_about_something_else(found):
        return len(value) >= 20 and looks_random(value) and not re.fullmatch("[0-9a-f]{40}", value)
    if label == "key" and not re.search(
        r"(?:api|access|secret|private|auth|account|licen[cs]e|signing|encryption|master)[ _-]?$",
        before,
    ):
        # Any "key" may be a cache key or a column, so it must look random, and not like a hash.
        classes = all(re.search(kind, value) for kind in (r"\d.*\d", "[a-z]", "[A-Z].*[A-Z]"))
        is_hex_key = re.fullmatch("[0-9a-f]{32}", value) and not re.search("cache|primary", before)
        return len(value) >= 20 and bool(classes or is_hex_key)
    if "=" in found["link"] and (label != "token" or before[-1:] == "_") and len(value) >= 8:
        return True
    if not found["link"].strip() and len(value) < 16:
        return False
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    if label == "token" and re.fullmatch("[0-9a-f]{7,12}", value):
        return False  # "The fix for the token is 3f9a1c2."
    return (len(value) >= 8 and bool(mixed)) or (len(value) >= 24 and value.isalnum())
