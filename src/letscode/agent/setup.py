"""The settings and plugins that an agent is made from. The CLI needs them before it has one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from letscode.agent import discovery
from letscode.agent.host import Host
from letscode.agent.warnings import Warnings
from letscode.config.flags import FLAGS
from letscode.config.sources import load_settings
from letscode.core.errors import UsageError
from letscode.core.registry import CliRegistry
from letscode.core.settings import Settings
from letscode.workspace.git import project_root

ABOUT_THE_SESSION = ("session", "continue_session", "resume")


class _PluginsTable(msgspec.Struct):
    disable: list[str] | str = []


class Setup:
    """Holds the settings, the `Host` with its plugins, and the warnings from loading both."""

    def __init__(self, settings: Settings, warnings: Warnings) -> None:
        self.settings, self.warnings = settings, warnings
        self.host = Host(warnings.add)
        self._installed = False
        self._given: Sequence[object] = ()

    @classmethod
    def discover(
        cls,
        cwd: Path | str | None,
        flags: dict[str, Any],
        plugins: Sequence[object],
        installed: bool,
    ) -> "Setup":
        """Read the settings that apply in `cwd`, and load every plugin."""
        try:
            folder = Path(cwd or ".").resolve(strict=True)
        except OSError:
            raise UsageError(
                f"The folder {cwd or 'you are in'} does not exist. Change to one that does."
            ) from None
        warnings = Warnings()
        setup = cls(load_settings(folder, project_root(folder), flags, warnings.add), warnings)
        setup._installed = installed
        setup._given = [p.resolve() if isinstance(p, Path) else p for p in plugins]
        setup._load()
        setup.host.load(map(_candidate, plugins))
        return setup

    @classmethod
    def narrowed(
        cls, settings: Settings, builtins: Sequence[str], plugins: Sequence[object]
    ) -> "Setup":
        """Make the set-up of a child agent, which has only the given plugins."""
        flags = {k: v for k, v in settings.flags.items() if k not in ABOUT_THE_SESSION}
        setup = cls(
            msgspec.structs.replace(settings, flags=flags | {"no_session": True}), Warnings()
        )
        setup.host.load((c for c in discovery.builtins() if c.name in builtins), setup._disabled())
        setup.host.load(map(_candidate, plugins))
        return setup

    def command_line(self) -> CliRegistry:
        """Collect every flag and subcommand."""
        cli = CliRegistry()
        for flag in FLAGS:
            cli.flag(flag.name, flag.help, type=flag.type)
        self.host.all_sync("register_cli", registry=cli)
        return cli

    def apply(self, flags: dict[str, Any]) -> None:
        """Read the settings again, under `flags`."""
        old = self.settings
        self.settings = load_settings(old.cwd, old.config_root, flags, self.warnings.add)
        self.settings.project_root = old.project_root
        self.settings.added_folders = old.added_folders

    def reload(self) -> list[str]:
        """Read the settings again, and return the names of plugins that are new or changed."""
        self.apply(self.settings.flags)
        self.host.defect = None
        loaded = self._load()
        for plugin in self._given:
            try:
                loaded += self.host.load([_candidate(plugin)])
            except UsageError as error:
                self.warnings.add(str(error))
        return loaded

    def _load(self) -> list[str]:
        found = [*discovery.builtins(), *(discovery.installed() if self._installed else ())]
        found += discovery.extensions(self.settings.config_root, trusted=self.settings.trusted)
        disabled = self._disabled()
        known = {candidate.name for candidate in found} | {candidate.origin for candidate in found}
        for name in disabled:
            if self._installed and name not in known:
                self.warnings.add(f"[plugins] disable: there is no plugin named {name!r}.")
            if self._is_running(name):
                self.warnings.add(f"[plugins] disable: {name} stays on until the next start.")
        return self.host.load(found, disabled)

    def _is_running(self, name_or_origin: str) -> bool:
        return any(
            name_or_origin in (plugin.name, plugin.origin) and not (plugin.disabled or plugin.error)
            for plugin in self.host.plugins.values()
        )

    def _disabled(self) -> list[str]:
        try:
            names = self.settings.table("plugins", _PluginsTable).disable
        except UsageError as error:
            self.warnings.add(str(error))
            return []
        return [names] if isinstance(names, str) else names


def _candidate(plugin: object) -> discovery.Candidate:
    """Find a plugin from an object, a file's `Path`, or the name of an installed one."""
    if isinstance(plugin, Path):
        if not plugin.is_file():
            raise UsageError(f"There is no plugin file {plugin}. Give the path of a .py file.")
        return discovery.from_file(plugin.resolve())
    if not isinstance(plugin, str):
        return discovery.from_object(plugin)
    if found := next((c for c in discovery.installed() if c.name == plugin), None):
        return found
    raise UsageError(f"No plugin named {plugin!r} is installed. `letscode plugins` lists them.")
