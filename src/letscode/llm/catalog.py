"""The user's `catalog.toml` and `keys.toml`."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from letscode.core.errors import LetscodeError, describe_error
from letscode.core.files import read_document, user_folder, write_atomically
from letscode.core.model import Rate, Thinking
from letscode.llm.addresses import clean_url
from letscode.llm.presets import PRESETS, Service

Price = Annotated[float, msgspec.Meta(ge=0, lt=1e9)]


class _ProviderEntry(msgspec.Struct):
    name: str
    base_url: str = ""
    api_key_env: str | list[str] = []
    api: Literal["chat", "anthropic", "responses", "ollama"] | None = None


class ModelEntry(msgspec.Struct):
    id: str
    provider: str = ""
    input_per_million: Price | None = None
    output_per_million: Price | None = None
    context_window: Annotated[int, msgspec.Meta(gt=0)] | None = None
    thinking_levels: list[Thinking] | None = None
    guided: bool | None = None

    @property
    def rates(self) -> list[Rate]:
        if self.input_per_million is None or self.output_per_million is None:
            return []
        return [Rate(self.input_per_million, self.output_per_million)]


class Catalog:
    """The presets, amended by the file. An entry with a fault is reported and left out."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.services = dict(PRESETS)
        self.models: list[ModelEntry] = []
        path = user_folder() / "catalog.toml"
        try:
            tables = _read_toml(path)
        except LetscodeError as error:
            warn(f"{error} Until it is mended, the file is ignored.")
            return
        for table, entries in tables.items():
            if table not in ("providers", "models") or not isinstance(entries, list):
                warn(f"{path}: ignoring {table}; entries start with [[providers]] or [[models]].")
                continue
            for number, entry in enumerate(entries, 1):
                where = f"{path}, [[{table}]] entry {number}"
                shape = _ProviderEntry if table == "providers" else ModelEntry
                try:
                    self._add(msgspec.convert(entry, shape, strict=False))
                except (msgspec.ValidationError, LetscodeError) as error:
                    warn(f"{where} is ignored: {str(error).replace('$.', '')}")
                    continue
                if unknown := entry.keys() - set(shape.__struct_fields__):
                    known = ", ".join(shape.__struct_fields__)
                    warn(f"{where}: ignoring {', '.join(sorted(unknown))}. The keys are {known}.")

    def entry(self, provider: str, model_id: str) -> ModelEntry:
        """The provider's own entry, or else any for a model of that id behind a bare URL."""
        same = [entry for entry in self.models if entry.id == model_id]
        own = [entry for entry in same if entry.provider == provider]
        loose = [entry for entry in same if not entry.provider or not provider]
        return (own or loose or [ModelEntry(model_id)])[0]

    def _add(self, entry: Any) -> None:
        if isinstance(entry, ModelEntry):
            self.models.append(entry)
            return
        if "/" in entry.name or entry.name.split() != [entry.name]:
            raise LetscodeError("its name must be one word, with no slash.")
        preset = self.services.get(entry.name)
        if not preset and not entry.base_url:
            raise LetscodeError("it has no base_url.")
        service = preset or Service(name=entry.name, title=entry.name, base_url="")
        if entry.base_url:
            service = service.at(clean_url(entry.base_url))
        names = [entry.api_key_env] if isinstance(entry.api_key_env, str) else entry.api_key_env
        self.services[entry.name] = replace(
            service,
            api=entry.api or service.api,
            key_variables=tuple(filter(None, names)) or service.key_variables,
        )


def keys_path() -> Path:
    return user_folder() / "keys.toml"


def stored_keys() -> dict[str, str]:
    """Keys by the base URL they are for. An empty one says that the server takes none."""
    return {url: key for url, key in _read_toml(keys_path()).items() if isinstance(key, str)}


def store_key(base_url: str, key: str) -> None:
    import tomli_w

    keys = _read_toml(keys_path()) | {base_url: key}
    if keys_path().exists():
        keys_path().chmod(0o600)
    write_atomically(keys_path(), tomli_w.dumps(keys), mode=0o600)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_document(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        problem = describe_error(error) if isinstance(error, OSError) else error
        raise LetscodeError(f"Cannot read {path}: {problem}.") from None
