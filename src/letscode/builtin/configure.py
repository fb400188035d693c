"""`letscode config get|set|unset|path`."""

from typing import Any

from letscode import CliRegistry, Context, LetscodeError, UsageError, hookimpl, to_json
from letscode.config.file import OPTION_TYPES, checked_option, user_config
from letscode.util.toml_text import from_toml

_TABLES_WITH_A_SWITCH = ("guided", "lsp", "other_agents")


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("config get", get)
    registry.command("config set", set_)
    registry.command("config unset", unset)
    registry.command("config path", path)


def path() -> None:
    """Print where the config file is."""
    print(user_config())


def get(key: str, ctx: Context) -> None:
    """Print the value that a setting has in this folder."""
    value: Any = ctx.settings.tables
    if key in OPTION_TYPES:
        value = getattr(ctx.settings, key)
    else:
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        if isinstance(value, dict) and "." not in key:
            value = value.get("mode", value)
    if value is None:
        raise LetscodeError(f"{key} is not set. Set it with: letscode config set {key} VALUE")
    ctx.ui.show(value if isinstance(value, str) else to_json(value).decode())


def set_(key: str, value: str, ctx: Context) -> None:
    """Change one value in your config file, such as `model` or `checks.command`."""
    from letscode.config.editor import set_value

    if key in _TABLES_WITH_A_SWITCH:
        key, value = f"{key}.enabled", {"on": "true", "off": "false"}.get(value, value)
    elif key in {plugin.name for plugin in ctx.agent.plugins} - OPTION_TYPES.keys():
        if not isinstance(_as_toml(value), str):
            raise UsageError(
                f"Cannot set {key}: alone it stands for {key}.mode, which takes a word such as "
                f"off. To set another key of that table: letscode config set {key}.KEY {value}"
            )
        key += ".mode"
    if key.partition(".")[0] in OPTION_TYPES and "." in key:
        raise UsageError(f"Cannot set {key}: {key.partition('.')[0]} is a key, not a table.")
    parsed = _as_toml(value) if "." in key else _option(key, value)
    set_value(key, parsed)
    ctx.ui.show(f"Set {key} = {to_json(parsed).decode()} in {user_config()}")
    if (source := ctx.settings.sources.get(key)) not in (None, str(user_config())):
        ctx.ui.notify(f"Here it is overridden by: {source}", "warning")


def unset(key: str) -> None:
    """Take one value out of your config file."""
    from letscode.config.editor import edit_user_config

    *tables, name = key.split(".")
    with edit_user_config() as table:
        for part in tables:
            table = table[part] if isinstance(table.get(part), dict) else {}
        if name not in table:
            raise UsageError(f"{key} is not set in {user_config()}, so nothing was changed.")
        if isinstance(table[name], dict):
            keys = ", ".join(f"{key}.{inner}" for inner in table[name]) or "it has none"
            raise UsageError(f"{key} is a table. Name one of its keys: {keys}.")
        del table[name]
    print(f"Removed {key} from {user_config()}")


def _option(key: str, value: str) -> Any:
    try:
        try:
            return checked_option(key, _as_toml(value))
        except ValueError:
            return checked_option(key, value)  # A model may well be called 4.1.
    except ValueError as error:
        raise UsageError(f"Cannot set {key}: {error}") from None


def _as_toml(value: str) -> Any:
    """Read `true`, `20` or `["a"]` as the file would, and anything else as a string."""
    try:
        [parsed] = from_toml(f"value = {value}").values()
    except ValueError:
        return value
    return parsed if isinstance(parsed, int | float | list | dict | str) else value
