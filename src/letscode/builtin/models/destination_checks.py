"""The mistakes that would send a conversation, or a key, to someone whom the user did not mean."""

import re

from letscode import Settings, UsageError, user_folder
from letscode.llm.models.directory import Directory
from letscode.llm.models.presets import Service

_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)


def given_at_launch(key: str, settings: Settings) -> bool:
    return settings.sources.get(key) in ("flag", "environment")


def check_config(name: str, settings: Settings) -> None:
    """Refuse to go on if a config file that could not be used may choose another server."""
    name_is_given = name != (settings.model or "") or given_at_launch("model", settings)
    doubtful = [] if given_at_launch("base_url", settings) else ["base.?url"]
    if not name_is_given and settings.sources.get("base_url") != "flag":
        doubtful.append("model")
    for path, text in settings.unreadable.items():
        in_use = _COMMENT_LINE.sub("", text).lower()
        if any(not text or re.search(key, in_use) for key in doubtful):
            raise UsageError(
                f"Nothing was sent, because {path} has a mistake and may choose the model's "
                "server. Correct it, or give both --model and --base-url."
            )


def check_service(service: Service, name: str, directory: Directory) -> None:
    """Refuse a vendor that a broken catalog may replace, or that is about to get another's key."""
    lost, named = directory.catalog.lost, name.partition("/")[0]
    if named == service.name and named:
        in_doubt = bool(service.default_model) and named in lost
    else:
        in_doubt = bool(service.default_model) or ("/" in name and named in lost)
    if lost and in_doubt:
        raise UsageError(
            f"Nothing was sent to {service.title}, because {user_folder() / 'catalog.toml'} "
            "has a mistake and may choose another server. Correct it."
        )
    key, source = directory.keyring.key_for(service)
    vendor = directory.keyring.vendor_of(key or "")
    if source == "--api-key" and service.needs_key and vendor and vendor.name != service.name:
        raise UsageError(
            f"--api-key is a key for {vendor.title}, so it was not sent to {service.title}. "
            f"Give the right key, or choose a model as {vendor.name}/MODEL."
        )
