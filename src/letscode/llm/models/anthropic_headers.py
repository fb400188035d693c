"""The headers that an account or a gateway of Anthropic's may need beside the key."""

import os

from letscode.llm.models.catalog import read_toml
from letscode.llm.models.keys import keys_path, store_key

WORKSPACE_HEADER = "anthropic-workspace-id"


def anthropic_headers(base_url: str, key_source: str) -> dict[str, str]:
    """Read the variables of Anthropic's own clients, and the workspace of a saved key."""
    workspace = os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
    if not workspace and key_source == str(keys_path()):
        workspace = _stored_workspace(base_url)
    lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    custom = {name.strip().lower(): value.strip() for name, value in pairs}
    return ({WORKSPACE_HEADER: workspace} if workspace else {}) | custom


def store_workspace(base_url: str, workspace: str) -> None:
    """Save the workspace of the key for `base_url`. An empty one clears an earlier key's."""
    if workspace != _stored_workspace(base_url):
        store_key(_entry(base_url), workspace)


def _stored_workspace(base_url: str) -> str:
    return str(read_toml(keys_path()).get(_entry(base_url), "")).strip()


def _entry(base_url: str) -> str:
    return f"{base_url} workspace"
