"""Keys and tokens that are told by their form, with no word to announce them."""

import re

_ISSUED = re.compile(
    r"(?<![\w-])(?:"
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{30}|gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20}"
    r"|gl(?:pat|rt|dt)-[\w-]{16}|xox[a-z]-\d[\w-]{8}|xapp-\d-[\w-]{10}|ya29\.[\w-]{20}"
    r"|[sr]k_(?:live|test)_\w{10}|(?:hf|npm|gsk|whsec|shpat|dop_v1)_[A-Za-z0-9]{24}"
    r"|[a-z]{2,8}_(?:api|pat|key|token|secret|sk)_[A-Za-z0-9]{24}"
    r"|pypi-AgE[\w-]{20}|SG\.[\w-]{16,99}\.[\w-]{16}|eyJ[\w-]{8,999}+\.eyJ[\w-]{8}"
    r"|(?:sk|xai)-(?:(?:ant-api|proj-|or-v1-)[\w-]{16}|[\w-]{0,24}?[A-Za-z0-9]{16})"
    r"|\d{8,10}:AA[\w-]{30}|discord(?:app)?\.com/api/webhooks/\d{15,20}/[\w-]{30}"
    r"|hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{16}"
    r"|(?:dapi|do[or]_v1_|pul-|rubygems_|sntry[us]_|shp(?:ss|ca|pa)_|sbp_|xkeysib-)[0-9a-f]{32}"
    r"|(?:p8e-|CLOJARS_|NRAK-|PMAK-|sq0(?:atp|csp)-|GOCSPX-)[\w-]{22}|pat\w{14}\.[0-9a-f]{64}"
    r"|A3-[A-Z0-9]{6}-[A-Z0-9-]{29}|v1\.0-[0-9a-f]{24}-[0-9a-f]{64}|[0-9a-f]{32}-us\d"
    r")"
)
_KEY_IN_URL = re.compile(
    r"://[0-9a-f]{32}(?::\w{32})?@|[?&](?:sig|signature|auth|code|X-Amz-Signature)=[\w%+/-]{24}"
)
_LONG_TOKEN = re.compile(r"(?<![\w/+%-])(?:key-)?([A-Za-z0-9]{24,200}+)(?![\w/]|\.\w)")
_KEY_WORD = re.compile(r"secret|token|key", re.IGNORECASE)
_HARMLESS_WORD = re.compile(
    r"(?<![a-z])(?:ids?|sha\d*|md5|ssh|cache|primary)(?![a-z])|hash|digest|checksum|fingerprint"
    r"|public|integrity|commit|://|\b(?:doc|sheet|folder)",
    re.IGNORECASE,
)
_JOINED_TOKEN = re.compile(r"(?<![\w/+~%-])[\w/+~-]{32,}+(?!\.\w)", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")


def holds_a_key(text: str) -> bool:
    if _ISSUED.search(text) or _KEY_IN_URL.search(text):
        return True
    if any(map(_is_unlabelled_key, _LONG_TOKEN.finditer(text))):
        return True
    return any(map(_is_joined_key, _JOINED_TOKEN.finditer(text)))


def _is_joined_key(found: re.Match[str]) -> bool:
    """Spot Base64, or a key behind any issuer's prefix. Long names and paths are mostly words."""
    token, start = found[0][:200], found.start()
    if _HARMLESS_WORD.search(found.string[max(start - 40, 0) : start + len("sha512")]):
        return False
    pieces = re.split(r"[_/~-]", token)
    if sum(len(piece) for piece in pieces if _is_jumbled(piece)) < 20:
        return False
    return sum(map(len, _WORD.findall(token))) < 0.55 * len(token)


def _is_jumbled(piece: str) -> bool:
    """Say whether capitals turn up in mid-word, at least as often as every eighth place."""
    return len(re.findall(r"[a-z\d][A-Z]", piece)) * 8 >= len(piece) and piece != piece.upper()


def _is_unlabelled_key(found: re.Match[str]) -> bool:
    value, text = found[1], found.string
    before = text[max(found.start() - 40, 0) : found.start()]
    if _HARMLESS_WORD.search(before):
        return False
    if re.fullmatch("[0-9a-f]+", value):  # Forty digits are a commit.
        around = f"{before} {found[0]} {text[found.end() : found.end() + 40]}"
        return len(value) in (32, 48, 64) and _KEY_WORD.search(around) is not None
    return looks_random(value) and value not in (value.lower(), value.upper())


def looks_random(value: str) -> bool:
    changes = len(re.findall(r"\d+|[a-z]+|[A-Z][a-z]*", value))
    return len(value) >= 16 and changes >= len(value) / 3 and any(map(str.isdigit, value))
