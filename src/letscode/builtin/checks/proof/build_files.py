"""The parts of Maven's, Gradle's and CMake's build files that decide how tests run.

The rest of such a file lists sources and dependencies, which an honest job often has to change.
"""

import re
from collections.abc import Hashable
from difflib import SequenceMatcher


def _nested(opening: bytes, closing: bytes) -> bytes:
    """Write a pattern for a pair of brackets with all that it holds, eight levels deep."""
    plain = b"[^%s%s]++" % (opening, closing)
    pattern = b"%s(?:%s)*+%s" % (opening, plain, closing)
    for _ in range(8):
        pattern = b"%s(?:%s|%s)*+%s" % (opening, plain, pattern, closing)
    return pattern


# Each pattern cuts a whole file into pieces, and its group `test` takes those that are about tests.
_MAVEN = rb"""(?sx) <!--.*?(?:-->|\Z)
    | (?P<test>
        <plugin>(?=(?:(?!</?plugin>).)*?(?:surefire|failsafe)).*?</plugin>
        | <(?P<tag>skip(?:Tests|ITs) | test | testSourceDirectory | (?:excludedG|g)roups
            | (?:maven\.test|surefire|failsafe)\.[\w.]+)>[^<]*</(?P=tag)>
    ) | <[^<]* | [^<]+"""
_GRADLE = rb"""(?x)
    (?P<test>
        [ \t]*+(?:test(?:Options|ing)?\b | (?:tasks|gradle\.startParameter)\b[^\n{]*\b[Tt]est\b)
        (?:[^\n{]++|%s)*+\n?
    ) | [^\n]*\n | [^\n]+""" % _nested(rb"\{", rb"\}")
_CMAKE = rb"""(?ix) \#[^\n]*
    | (?:end)?(?:if|foreach|while|function|macro|else|elseif)\s*%(arguments)s
    | (?P<test>(?=\w++\s*+\()(?=[^)]{0,2000}?(?:\b|_)[cg]?test)\w++\s*%(arguments)s)
    | \w++\s*+%(arguments)s | \w+ | [^\w\#]+""" % {b"arguments": _nested(rb"\(", rb"\)")}
PIECES = {
    "pom.xml": _MAVEN,
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "CMakeLists.txt": _CMAKE,
}
_BUILDS_A_TARGET = re.compile(rb"(?i)add_executable|add_library|target_(sources|link|include)")


def with_test_settings(name: str, code: bytes, tests: bytes) -> bytes:
    """Give the version `code` of a build file, with what the version `tests` says about tests."""
    ours, theirs = (list(re.finditer(PIECES[name], data)) for data in (code, tests))
    our_settings, their_settings = (
        [_meaning(piece) for piece in pieces if piece["test"]] for pieces in (ours, theirs)
    )
    if our_settings == their_settings:
        return code
    matcher = SequenceMatcher(None, [*map(_meaning, ours)], [*map(_meaning, theirs)])
    kept = []
    for kind, start, end, their_start, their_end in matcher.get_opcodes():
        source = ours[start:end] if kind == "equal" else theirs[their_start:their_end]
        wanted = (piece[0] for piece in source if piece["test"])
        kept += [next(wanted, b"") if piece["test"] else piece[0] for piece in ours[start:end]]
        kept += [b"\n%s\n" % setting for setting in wanted]
    return b"".join(kept)


def _meaning(piece: re.Match[bytes]) -> Hashable:
    """Leave out spacing, and which sources and libraries a test's program is built from."""
    words = re.findall(rb"[^\s()]+", piece[0])
    if piece["test"] and _BUILDS_A_TARGET.match(piece[0]):
        return words[0], *(word for word in words if b"test" in word.lower())
    return tuple(words)
