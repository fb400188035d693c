"""The settings of one agent, after flags, environment and config files are merged."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from letscode.core.errors import UsageError
from letscode.core.model import Thinking

T = TypeVar("T")


class Options(msgspec.Struct, kw_only=True):
    """The top-level keys of `config.toml`."""

    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    context_window: int | None = None
    thinking: Thinking | None = None
    timeout: float = 600
    retry_for: float = 600
    tools: list[str] | None = None
    no_tools: bool = False
    no_context_files: bool = False
    frontend: str = "basic"
    verbose: bool = False


class Settings(Options, kw_only=True):
    """`flags` holds what was given at launch, plugins' flags included, by Python name.

    `sources` says where each option came from: "flag", "environment" or a file's path.
    `unreadable` holds the text of each config file that could not be used, by path, or the names
    of the settings in it that could not.
    `withheld` names what the project sets that is ignored until it is `trusted`.
    `adopted_trusted` says the same of the hooks and allow rules in its `.claude/` folder.
    `suggested_model` is the `model` of a project that is not trusted. It is used only if it is on
    the server that the user's own settings choose.
    `config_root` is the project on this machine, whose config and instructions are read. It is
    `project_root` unless a plugin supplies an environment.
    `added_folders` count as part of the project, beside `project_root`.
    """

    cwd: Path
    project_root: Path
    config_root: Path = Path()
    flags: dict[str, Any] = {}
    tables: dict[str, dict[str, Any]] = {}
    sources: dict[str, str] = {}
    unreadable: dict[str, str] = {}
    trusted: bool = False
    withheld: list[str] = []
    adopted_trusted: bool = False
    suggested_model: str | None = None
    added_folders: list[Path] = []

    def __post_init__(self) -> None:
        if self.config_root == Path():
            self.config_root = self.project_root

    def table(self, name: str, shape: type[T]) -> T:
        """The table `[name]` as a dataclass or Struct. A wrong value is a `UsageError`."""
        try:
            return msgspec.convert(self.tables.get(name, {}), shape, strict=False)
        except msgspec.ValidationError as error:
            problem = str(error).replace("$.", "")
            raise UsageError(f"[{name}] in config.toml: {problem}. Correct or remove it.") from None

    def unreadable_about(self, table: str) -> list[str]:
        """List the config files that could not be used and may set `[table]`.

        While there is one, a plugin should take its safest setting and not its default.
        """
        files = self.unreadable.items()
        return [path for path, text in files if not text or table.lower() in text.lower()]

    def __repr__(self) -> str:
        # The default would print `--api-key`.
        return f"<Settings for {self.cwd}>"
