"""Which key a server may be sent, and where it comes from: a variable, a file or a command."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from letscode.core.errors import LetscodeError, ProviderError, UsageError, describe_error
from letscode.core.model import Model
from letscode.core.settings import Settings
from letscode.llm.addresses import clean_url, is_loopback, root_of
from letscode.llm.models.catalog import read_toml
from letscode.llm.models.presets import OPENAI_FORMATS, PRESETS, Service
from letscode.util.files import user_folder, write_atomically
from letscode.util.text import one_line

_COMMAND_SECONDS = 60
FROM_COMMAND = "api_key_command"


class Key(NamedTuple):
    """A key and where it came from. `value` is None if there is none, or none printed yet."""

    value: str | None
    source: str


class Keyring:
    """Decides which key each server may be sent.

    `custom` is the service at the setting `base_url`.
    `launch_url` is the server that gets `--api-key`. It is None until that has been worked out.
    """

    def __init__(
        self,
        settings: Settings,
        services: dict[str, Service],
        custom: Service | None,
        launch_url: str | None,
    ) -> None:
        self._settings, self._services, self._custom = settings, services, custom
        self.launch_url = launch_url

    def key_for(self, service: Service) -> Key:
        url = service.base_url
        if url == self.launch_url and (flag := self._settings.flags.get("api_key", "").strip()):
            return Key(flag, "--api-key")
        configured = self._configured_variable(url)
        at_home = not self.is_moved(service)
        if service.defaults.key_command and at_home and not configured:
            return Key(None, FROM_COMMAND)
        own = service.key_variables if at_home else ()
        for variable in [configured] if configured else own:
            if key := os.environ.get(variable, "").strip():
                return Key(key, variable)
        by_address = {name.rstrip("/"): key for name, key in read_toml(keys_path()).items()}
        if isinstance(stored := by_address.get(url), str):
            return Key(stored.strip() or None, str(keys_path()))  # Empty: the server takes none.
        shared = os.environ.get("OPENAI_API_KEY", "").strip()
        if shared and not configured and self._may_share(shared, service):
            return Key(shared, "OPENAI_API_KEY")
        return Key(None, "")

    def is_moved(self, service: Service) -> bool:
        """Whether `base_url` has taken a provider away from the host that its key is for."""
        home = self._services.get(service.name)
        runs_anywhere = service.name in PRESETS and not PRESETS[service.name].needs_key
        return bool(home and not runs_anywhere and not _same_host(home.base_url, service.base_url))

    def vendor_of(self, key: str) -> Service | None:
        """Find the provider whose keys start as this one does."""
        return next((s for s in self._services.values() if s.has_prefix_of(key)), None)

    def _may_share(self, key: str, service: Service) -> bool:
        """Whether OPENAI_API_KEY, which people use for any server, is meant for `base_url`."""
        custom = self._custom
        if not custom or service.recalled or service.name not in (custom.name, *OPENAI_FORMATS):
            return False
        if os.environ.get("OPENAI_BASE_URL", "").strip():
            return _same_host(self._services["openai"].base_url, service.base_url)
        if vendor := self.vendor_of(key):
            return _same_host(vendor.base_url, service.base_url)
        return is_loopback(service.base_url) and key == self.stray_key()

    def stray_key(self) -> str | None:
        """Give OPENAI_API_KEY if nothing says whose it is, as with a gateway's."""
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        is_placed = os.environ.get("OPENAI_BASE_URL", "").strip() or self.vendor_of(key)
        return None if is_placed or key.startswith("sk-") else key  # As OpenAI's older keys do.

    def has_key(self, service: Service) -> bool:
        key = self.key_for(service)
        return bool(key.value) or key.source == FROM_COMMAND

    def give_flag_to(self, service: Service) -> bool:
        """Give `--api-key` to a saved session's server, unless its prefix is another service's."""
        given = self._settings.flags.get("api_key", "")
        vendor = self.vendor_of(given)
        if not given or (vendor and vendor.name != service.name):
            return False
        self.launch_url = service.base_url
        return True

    def missing_key(self, service: Service) -> UsageError:
        variable = self._configured_variable(service.base_url) or service.key_variables[0]
        return UsageError(
            f"{service.title} needs an API key. Set {variable} or pass --api-key. For another "
            f"model, run `letscode --init` and edit {user_folder() / 'config.toml'}."
        )

    def _configured_variable(self, url: str) -> str | None:
        """Return the setting `api_key_env`, if the file that sets it means this server."""
        variable = self._settings.api_key_env
        if not variable:
            return None
        values = {}
        source = Path(self._settings.sources.get("api_key_env", ""))
        if source.is_absolute():  # Else it is a word such as "flag", and not a file.
            with contextlib.suppress(LetscodeError):
                values = read_toml(source)
        if isinstance(values.get("base_url"), str):
            is_meant = root_of(clean_url(values["base_url"])) == root_of(url)
        else:
            provider = self._services.get(str(values.get("model")).partition("/")[0])
            is_meant = url == (provider.base_url if provider else self.launch_url)
        return variable if is_meant else None


def _same_host(url: str, other: str) -> bool:
    return urlsplit(url.lower())[:2] == urlsplit(other.lower())[:2]


def keys_path() -> Path:
    return user_folder() / "keys.toml"


def store_key(base_url: str, key: str) -> None:
    import tomlkit

    keys = read_toml(keys_path()) | {base_url: key}
    if keys_path().exists():
        keys_path().chmod(0o600)
    write_atomically(keys_path(), tomlkit.dumps(keys), mode=0o600)


async def renew_key(model: Model) -> None:
    """Set the model's key to what its `api_key_command` prints, if it has one."""
    if not (command := model.defaults.key_command):
        return
    try:
        model.api_key = await _printed_by(command)
    except (OSError, ValueError) as error:
        problem = error if isinstance(error, ValueError) else describe_error(error)
        raise ProviderError(
            f"The api_key_command of {model.provider or model.id} gave no key: {problem}. "
            "Run it in a terminal to see what it needs, or correct it in catalog.toml."
        ) from None


async def _printed_by(command: str) -> str:
    child = await asyncio.create_subprocess_shell(
        command,
        cwd=Path.home(),  # Never the project, whose files could stand in for the user's own.
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(_COMMAND_SECONDS):
            printed, complaint = await child.communicate()
    except TimeoutError:
        raise ValueError(f"it did not finish in {_COMMAND_SECONDS} s") from None
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
    if child.returncode:
        said = one_line(complaint.decode(errors="replace"), 300).rstrip(".")
        raise ValueError(f"it exited with {child.returncode}" + (f" ({said})" if said else ""))
    words = printed.decode(errors="replace").split()
    if len(words) != 1:
        raise ValueError(f"it printed {len(words)} words, where the key alone was expected")
    return words[0]
