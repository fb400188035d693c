"""Where credentials are kept: the private places, and the files that programs need."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from letscode.core.context import Context
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.messages import ToolCall, new_id
from letscode.util.files import user_folder

_NAMES = (
    r"(?i)/(\.env[^/]*|[^/]+\.env|id_(rsa|dsa|ecdsa|ed25519)[^/]*|[^/]+\.(pem|key|p12|pfx|jks|ppk)"
    r"|\.(netrc|pgpass|npmrc|pypirc|git-credentials)|\.?credentials(\.json|\.toml)?"
    r"|\.(ssh|gnupg)/.+|\.kube/config|\.docker/config\.json|gh/hosts\.yml|gcloud/[^/]*cred[^/]*"
    r"|\.letscode/(auth|keys|mcp/oauth)[^/]*|proc/.+/environ)$"
)
_HARMLESS = r"(?i)([._-](example|sample|template|dist|pub)|/\.ssh/(config|known_hosts))$"
_MASKED = {
    **dict.fromkeys((".npmrc", ".yarnrc.yml", ".pypirc", "pip.conf"), "settings"),
    **dict.fromkeys((".mcp.json", "mcp.json"), "settings"),
    ".flaskenv": "dotenv",
    ".netrc": "netrc",
    ".pgpass": "pgpass",
}
MASKED_HINTS = (".env", ".dev.vars", *_MASKED)
"""A text that names a file of secrets holds one of these."""
_KEY_ENDINGS = (".pem", ".key", "_rsa", "_dsa", "_ecdsa", "_ed25519")
_NOT_DOTENV = ("example", "sample", "template", "dist", ".js", ".mjs", ".ts", ".py", ".md")
_PUBLIC_IN_SSH = re.compile(r".*\.pub|config|known_hosts.*|allowed_signers|authorized_keys")
# Each folder is given by the variable that moves it, if any, and by its place in the home folder.
_PRIVATE = {
    ("", ""): (
        *(".git-credentials", ".vault-token", ".password-store", ".oci", ".terraformrc"),
        *(".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly/config.yml"),
        *(".claude.json", ".gemini/oauth_creds.json", ".qwen/oauth_creds.json"),
        *(".pi/agent/auth.json", "Library/Keychains", ".s3cfg", ".boto", ".databrickscfg"),
        *(".bash_history", ".zsh_history"),
    ),
    ("GNUPGHOME", ".gnupg"): ("private-keys-v1.d", "secring.gpg", "openpgp-revocs.d"),
    ("", ".aws"): ("credentials", "sso", "cli", "login"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"): ("",),
    ("AZURE_CONFIG_DIR", ".azure"): ("",),
    ("CLOUDSDK_CONFIG", ".config/gcloud"): ("",),
    ("KUBECONFIG", ".kube/config"): ("",),
    ("DOCKER_CONFIG", ".docker"): ("config.json",),
    ("GH_CONFIG_DIR", ".config/gh"): ("hosts.yml",),
    ("CLAUDE_CONFIG_DIR", ".claude"): (".credentials.json", ".claude.json"),
    ("CODEX_HOME", ".codex"): ("auth.json",),
    ("XDG_CONFIG_HOME", ".config"): (
        *("gh/hosts.yml", "glab-cli/config.yml", "git/credentials", "github-copilot", "doctl"),
        *("hcloud", "rclone/rclone.conf", "sops/age", "op", "cursor/auth.json"),
    ),
    ("XDG_DATA_HOME", ".local/share"): ("keyrings", "opencode/auth.json"),
}


def private_places() -> tuple[Path, ...]:
    """List the existing files and folders that nothing may read without the user's yes.

    They hold private keys, and the logins of clouds, of other agents and of letscode. What
    ordinary programs need, such as `.env` or a registry's token, is not among them: its values are
    masked instead. The paths are resolved, and a folder stands for all that is in it.
    """
    # This runs before each command, and strings are far quicker than paths.
    home, own = os.path.expanduser("~"), str(user_folder())
    places = [f"{own}/{name}" for name in _names_in(own) if name.startswith(("keys", "auth"))]
    places += (f"{own}/mcp/{name}" for name in _names_in(f"{own}/mcp") if name.startswith("oauth"))
    ssh = f"{home}/.ssh"
    places += (f"{ssh}/{name}" for name in _names_in(ssh) if not _PUBLIC_IN_SSH.fullmatch(name))
    for (variable, usual), names in _PRIVATE.items():
        folders = [f"{home}/{usual}"]
        if variable and (moved := os.environ.get(variable)):
            folders += filter(os.path.isabs, moved.split(os.pathsep))
        for folder in folders:
            if os.access(folder, os.F_OK):
                places += [f"{folder}/{name}".rstrip("/") for name in names]
    real = dict.fromkeys(os.path.realpath(path) for path in places if os.access(path, os.F_OK))
    if not real:
        return ()
    real_home = f"{os.path.realpath(home)}/"
    # `KUBECONFIG=/dev/null` must not close that device, nor a stray link the whole home folder.
    return tuple(
        Path(path)
        for path in real
        if (os.path.isfile(path) or os.path.isdir(path))
        and not real_home.startswith(f"{path.rstrip('/')}/")
    )


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def masked_format(path: str) -> str | None:
    """Name the format of a file whose secrets are masked, going by the file's name."""
    name = path.rpartition("/")[2].lower()
    if name.startswith((".env", ".dev.vars")) or name.endswith((".env", ".env.local", ".env.bak")):
        return None if name.endswith(_NOT_DOTENV) else "dotenv"
    return "key" if name.endswith(_KEY_ENDINGS) else _MASKED.get(name)


def named_like_a_secret(path: Path | str) -> bool:
    """Whether a file of this name, such as `.env` or `id_rsa`, is likely to hold credentials."""
    return bool(re.search(_NAMES, f"/{path}") and not re.search(_HARMLESS, f"/{path}"))


async def holds_secrets(env: ExecutionEnv, *names: Path) -> bool:
    """Whether a file is likely to hold credentials. `names` are its paths, the resolved last."""
    try:
        info = await env.stat(names[-1])
        if info is None or info.kind != "file":
            return False
        if any(map(named_like_a_secret, names)):
            return True
        if any(map(names[-1].is_relative_to, private_places())):
            return True
        start = await env.read_bytes(names[-1], 0, 100)
    except OSError:
        return False  # The tool will meet the same error, and report it.
    return re.match(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY", start) is not None


async def withheld(names: Iterable[str], ctx: Context) -> list[str]:
    """Pick out the project's files that the model may not read, and so must not see in a diff."""

    async def is_refused(name: str) -> bool:
        path = str(ctx.settings.project_root / name)
        reading = ToolCall(new_id(), "read", {"path": path})
        return await ctx.agent.gate_access(reading, Effects(reads=(path,))) is not None

    return [name for name in names if named_like_a_secret(name) or await is_refused(name)]
