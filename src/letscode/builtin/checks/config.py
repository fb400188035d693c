"""What `[checks]` and the flags ask for."""

from typing import Annotated

import msgspec

from letscode import Context, UsageError


class Config(msgspec.Struct):
    """The `[checks]` table."""

    command: str = ""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 600
    proof: bool = True
    proof_network: bool = False
    allow_test_changes: bool = False
    test_files: list[str] = []


def config_of(ctx: Context) -> Config:
    """Read the table under the flags. One that cannot be read counts as empty."""
    config = Config() if table_fault(ctx) else ctx.settings.table("checks", Config)
    flags = ctx.settings.flags
    config.command = (config.command if flags.get("check") is None else flags["check"]).strip()
    config.allow_test_changes |= bool(flags.get("allow_test_changes"))
    return config


def table_fault(ctx: Context) -> str | None:
    """Say what is wrong with the table: a value, or a key that would silently do nothing."""
    keys = Config.__struct_fields__
    if strays := [key for key in ctx.config if key not in keys]:
        return f"[checks] in config.toml has no key {strays[0]}. Its keys are: {', '.join(keys)}."
    try:
        ctx.settings.table("checks", Config)
    except UsageError as error:
        return str(error)
    return None


def skipped_check(ctx: Context) -> str | None:
    """Say why a check that the user may have meant is not the one that runs."""
    settings = ctx.settings
    if settings.flags.get("check") is not None:
        return None
    if any(name.startswith("checks in ") for name in settings.withheld):
        return (
            "The project's [checks] was skipped, since the project is not trusted. "
            'Run `letscode trust`, or give --check COMMAND or --check "".'
        )
    return table_fault(ctx)


def unreadable_check(ctx: Context) -> str | None:
    """Name a config file that cannot be read, and so may hide a check."""
    for path in ctx.settings.unreadable_about("checks"):
        return f"[checks] is ignored, since {path} cannot be read. Mend it."
    return None
