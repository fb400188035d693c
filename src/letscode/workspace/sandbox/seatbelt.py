"""The sandbox of macOS: the same policy as a profile for `sandbox-exec`."""

import re

from letscode.workspace.sandbox.environments import OthersEnvironments
from letscode.workspace.sandbox.origin import Origin

_ALWAYS = (
    "(version 1) (allow default)",
    # Seatbelt refuses setuid programs, and ps is one.
    '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',
    "(deny file-write*)",
    '(allow file-write* (regex #"^/dev/(fd/|ttys|std|dtracehelper)"))',
    # Apple's bash keeps here-documents there whatever TMPDIR says, and its git this cache.
    '(allow file-write* (regex #"^/private/(var/)?tmp/sh-thd"))',
    '(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db"))',
)
_NO_OTHER_PROGRAMS = (
    "(deny signal) (allow signal (target same-sandbox))",
    "(deny appleevent-send) (deny lsopen) (deny job-creation) (deny user-preference-write)",
)
_GIT_FOLDER = r"(/.*)?\.git(/modules/.+|/worktrees/[^/]+)?"
# Other programs keep their sockets in the temporary folders.
_SHARED = re.compile(r"(/private)?(/var)?/tmp|/private/var/folders/[^/]+/[^/]+/.")
_NAME_SERVER = "/private/var/run/mDNSResponder"


def seatbelt_command(origin: Origin, proxies: set[int]) -> list[str]:
    """Give the words to put before a command. In a profile, the last rule that matches wins."""
    values: list[str] = []

    def each(kind: str, texts: tuple[object, ...]) -> str:
        # Paths travel as parameters, so no character in them can change the profile.
        first = len(values)
        values.extend(map(str, texts))
        return " ".join(f'({kind} (param "P{n}"))' for n in range(first, len(values)))

    def rule(action: str, kind: str, texts: tuple[object, ...]) -> list[str]:
        return [f"({action} {each(kind, texts)})"] if texts else []

    def denial(operation: str, *patterns: str) -> str:
        denied, spared = (each("regex", (f"^{pattern}",)) for pattern in patterns)
        return f"(deny {operation} (require-all {denied} (require-not {spared})))"

    limits = origin.limits
    projects = [re.sub(r"[][\\.*+?^$(){}|]", r"\\\g<0>", str(p)) for p in limits.projects]
    # Seatbelt cannot see what is written, so a repository's config is closed as a whole.
    planted = tuple(f"^{p}{_GIT_FOLDER}/(config(\\.worktree)?$|hooks/)" for p in projects)
    samples = tuple(f"^{p}{_GIT_FOLDER}/hooks/[^/]*\\.sample$" for p in projects)
    denials = [
        *(denial("file-read-data", *pair) for pair in limits.unreadable),
        *(denial("file-write*", *pair) for pair in limits.unwritable),
    ]
    profile = [
        *_ALWAYS,
        *rule("allow file-write*", "subpath", (*origin.writable, *origin.devices)),
        *rule("deny file-write*", "regex", planted),
        *rule("allow file-write*", "regex", samples),
        *rule("deny file-write*", "subpath", limits.settings),
        *rule("deny file-write*", "subpath", (*OthersEnvironments(limits.projects).folders,)),
        *rule("deny file-read-data file-write*", "subpath", origin.private),
        *denials,
    ]
    if origin.only_denials:
        profile = [*_ALWAYS[:2], *denials]
    if not origin.open_network:
        profile.append('(deny network-outbound (remote ip "*:*"))')
    if not (origin.open_network or origin.offline):
        profile.append('(allow network-outbound (remote ip "localhost:*"))')
        closed = sorted({53, *proxies})
        profile += (f'(deny network-outbound (remote ip "localhost:{port}"))' for port in closed)
    if origin.sandbox.limits and not origin.only_denials:
        own = tuple(place for place in origin.writable if not _SHARED.fullmatch(place))
        profile += [*_NO_OTHER_PROGRAMS, "(deny network-outbound (remote unix-socket))"]
        profile += rule("allow network-outbound", "subpath", own)
        profile += rule("allow network-outbound", "literal", (_NAME_SERVER,) * origin.open_network)
        profile += rule("deny network-outbound", "subpath", limits.settings)
    parameters = [word for n, value in enumerate(values) for word in ("-D", f"P{n}={value}")]
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *parameters]
