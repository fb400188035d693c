"""The user's `catalog.toml`, which adds providers and states facts about models."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec.structs import replace

from letscode.core.errors import LetscodeError, UsageError, describe_error
from letscode.core.model import CacheLife, Rate, RequestDefaults, Sampling, Thinking
from letscode.llm.addresses import clean_url
from letscode.llm.models.presets import FORMATS, OPENAI_FORMATS, PRESETS, Service
from letscode.util.files import read_unicode, user_folder
from letscode.util.toml_text import from_toml

Price = Annotated[float, msgspec.Meta(ge=0, lt=1e9)]
Count = Annotated[int, msgspec.Meta(gt=0)]
HeaderName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]+$")]
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class _Entry(Sampling, frozen=True, kw_only=True):
    """The keys that a provider sets for all its models, and that a model may set anew."""

    headers: dict[HeaderName, str] = {}
    body: dict[str, Any] = {}
    max_output: Count | None = None
    cache: CacheLife | None = None
    fallbacks: list[str] | None = None

    def over(self, base: RequestDefaults) -> RequestDefaults:
        """Return `base` with the values that this entry sets."""
        sampling = {name: getattr(self, name) for name in Sampling.__struct_fields__}
        return replace(
            base,
            headers=base.headers | self.headers,
            body=base.body | self.body,
            sampling=replace(base.sampling, **{k: v for k, v in sampling.items() if v is not None}),
            max_output=self.max_output or base.max_output,
            cache=self.cache or base.cache,
            fallbacks=base.fallbacks if self.fallbacks is None else self.fallbacks,
        )


class _ProviderEntry(_Entry, frozen=True, kw_only=True):
    name: str
    base_url: str = ""
    api_key_env: str | list[str] = []
    api_key_command: str = ""
    api_key_header: HeaderName | None = None
    api: Literal["chat", "anthropic", "responses", "ollama"] | None = None


class ModelEntry(_Entry, frozen=True, kw_only=True):
    id: str
    provider: str = ""
    input_per_million: Price | None = None
    output_per_million: Price | None = None
    context_window: Count | None = None
    thinking_levels: list[Thinking] | None = None
    guided: bool | None = None

    @property
    def rates(self) -> list[Rate]:
        if self.input_per_million is None or self.output_per_million is None:
            return []
        return [Rate(self.input_per_million, self.output_per_million)]


class Catalog:
    """The presets, amended by the file. An entry with a fault is reported and left out.

    `lost` holds the text of provider entries that could not be used, so that no name in it is
    taken for the preset of that name.
    """

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.services = dict(PRESETS)
        self.models: list[ModelEntry] = []
        self.lost = ""
        path = user_folder() / "catalog.toml"
        try:
            tables = read_toml(path)
        except LetscodeError as error:
            warn(f"{error} Until it is mended, the file is ignored.")
            self.lost = " ".join(PRESETS)
            with contextlib.suppress(OSError):
                self.lost = read_unicode(path)
            return
        for table, entries in tables.items():
            if table not in ("providers", "models") or not isinstance(entries, list):
                warn(f"{path}: ignoring {table}; entries start with [[providers]] or [[models]].")
                self.lost += f" {entries}"
                continue
            for number, entry in enumerate(entries, 1):
                where = f"{path}, [[{table}]] entry {number}"
                shape: type[_ProviderEntry | ModelEntry] = (
                    _ProviderEntry if table == "providers" else ModelEntry
                )
                try:
                    self._add(msgspec.convert(entry, shape, strict=False))
                except (msgspec.ValidationError, LetscodeError) as error:
                    warn(f"{where} is ignored: {_explained(error)}")
                    self.lost += f" {entry}" if table == "providers" else ""
                    continue
                if unknown := entry.keys() - set(shape.__struct_fields__):
                    known = ", ".join(shape.__struct_fields__)
                    warn(f"{where}: ignoring {', '.join(sorted(unknown))}. The keys are {known}.")
                    if table == "providers" and "base_url" not in entry:
                        self.lost += f" {entry}"
        for model in self.models:
            if problem := self._why_ineffective(model):
                warn(f"{path}: the model {model.id} {problem}")

    def entry(self, provider: str, model_id: str) -> ModelEntry:
        """Find a model's entry: the provider's own, or else one that names no provider.

        For a bare URL, any will do.
        """
        same = [entry for entry in self.models if entry.id == model_id]
        own = [entry for entry in same if entry.provider == provider]
        loose = [entry for entry in same if not entry.provider or not provider]
        return (own or loose or [ModelEntry(id=model_id)])[0]

    def secret_variables(self) -> set[str]:
        """Return the variables that hold a key or a part of a header."""
        services = self.services.values()
        tables = [*(s.defaults.headers for s in services), *(m.headers for m in self.models)]
        values = " ".join(value for table in tables for value in table.values())
        in_headers = set(_VARIABLE.findall(values)) - {"USER", "LOGNAME", "HOSTNAME"}
        return in_headers | {name for service in services for name in service.key_variables}

    def _why_ineffective(self, model: ModelEntry) -> str | None:
        """Say why a well-formed entry, or a part of it, has no effect."""
        if model.provider not in ("", *self.services, *OPENAI_FORMATS):
            return (
                f"has the provider {model.provider}, which is none of {', '.join(self.services)}."
            )
        if self.entry(model.provider, model.id) is not model:
            return "has two entries, and only the first counts. Merge them."
        if (model.input_per_million is None) != (model.output_per_million is None):
            return "has no price until both input_per_million and output_per_million are set."
        return None

    def _add(self, entry: _ProviderEntry | ModelEntry) -> None:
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
        defaults = replace(
            entry.over(service.defaults),
            key_command=entry.api_key_command or service.defaults.key_command,
            key_header=entry.api_key_header or service.defaults.key_header,
        )
        self.services[entry.name] = replace(
            service,
            defaults=defaults,
            api=entry.api or service.api,
            key_variables=tuple(filter(None, names)) or service.key_variables,
        )


def _explained(error: Exception) -> str:
    problem = str(error).replace("$.", "")
    choices = {"api": FORMATS, "cache": get_args(CacheLife), "thinking_levels": get_args(Thinking)}
    key = re.search(r"Invalid enum value .* at `(\w+)", problem)
    return f"{problem}. Choose from {', '.join(choices[key[1]])}." if key else problem


def expanded(headers: dict[str, str]) -> dict[str, str]:
    """Put the value of the variable in place of each `${NAME}`."""

    def value_of(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise UsageError(f"A header in catalog.toml needs the variable {found[1]}. Set it.")
        return value

    return {name: _VARIABLE.sub(value_of, value) for name, value in headers.items()}


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. One that does not exist is empty."""
    try:
        return from_toml(read_unicode(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        problem = describe_error(error) if isinstance(error, OSError) else error
        raise LetscodeError(f"Cannot read {path}: {problem}.") from None
