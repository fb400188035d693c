"""Files that are likely to hold credentials."""

import re
from pathlib import Path

from letscode.core.env import ExecutionEnv

_NAMES = re.compile(
    r"/(\.env[^/]*|[^/]+\.env|id_(rsa|dsa|ecdsa|ed25519)[^/]*|[^/]+\.(pem|key|p12|pfx|jks|ppk)"
    r"|\.(netrc|pgpass|npmrc|pypirc|git-credentials)|\.?credentials(\.json|\.toml)?"
    r"|\.(ssh|gnupg)/.+|\.kube/config|\.docker/config\.json|gh/hosts\.yml|gcloud/[^/]*cred[^/]*"
    r"|\.letscode/(auth|keys|mcp/oauth)[^/]*|proc/.+/environ)$",
    re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"([._-](example|sample|template|dist|pub)|/\.ssh/(config|known_hosts))$", re.IGNORECASE
)


def named_like_a_secret(path: Path | str) -> bool:
    """Whether a file of this name, such as `.env` or `id_rsa`, is likely to hold credentials."""
    return bool(_NAMES.search(f"/{path}") and not _HARMLESS.search(f"/{path}"))


async def holds_secrets(env: ExecutionEnv, *names: Path) -> bool:
    """Whether a file is likely to hold credentials. `names` are its paths, the resolved last."""
    try:
        info = await env.stat(names[-1])
        if info is None or info.kind != "file":
            return False
        if any(map(named_like_a_secret, names)):
            return True
        start = await env.read_bytes(names[-1], 0, 100)
    except OSError:
        return False  # The tool will meet the same error, and report it.
    return re.match(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY", start) is not None
