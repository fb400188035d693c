"""The servers that are known by name, and the `[lsp]` table that changes them or adds others."""

import shlex
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from letscode import Settings, UsageError


class ServerSpec(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """The keys of `[lsp.servers.NAME]`. `markers` are the files at the top of a project."""

    name: str
    command: Annotated[list[str], Meta(min_length=1)]
    extensions: Annotated[list[str], Meta(min_length=1)]
    markers: list[str] = []
    language: str = ""
    runs_project_code: bool = True
    enabled: bool = True
    env: dict[str, str] = {}
    options: dict[str, Any] = {}
    settings: dict[str, Any] = {}


class Language(Struct, frozen=True):
    title: str
    extensions: list[str]
    markers: list[str]
    install: str
    embedded_in: tuple[str, ...] = ()
    """The extensions of files that hold its code, and that its servers do not read."""

    def server(self, name: str, command: str, **more: Any) -> ServerSpec:
        words = command.split()
        return ServerSpec(
            name=name, command=words, extensions=self.extensions, markers=self.markers, **more
        )


_PYTHON = Language(
    "Python",
    [".py", ".pyi"],
    ["pyproject.toml", "setup.py", "setup.cfg", "pyrightconfig.json", "ty.toml"],
    "`uv tool install ty` or `npm install -g pyright`",
)
_TYPESCRIPT = Language(
    "TypeScript and JavaScript",
    [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"],
    ["package.json", "tsconfig.json", "jsconfig.json"],
    "`npm install --save-dev typescript`",
    embedded_in=(".vue", ".svelte", ".astro"),
)
_RUST = Language("Rust", [".rs"], ["Cargo.toml"], "`rustup component add rust-analyzer rust-src`")
_GO = Language("Go", [".go"], ["go.mod", "go.work"], "`go install golang.org/x/tools/gopls@latest`")
_C = Language(
    "C and C++",
    [".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"],
    ["compile_commands.json", "compile_flags.txt", ".clangd"],
    "`apt install clangd` or `brew install llvm`",
)
LANGUAGES = (_PYTHON, _TYPESCRIPT, _RUST, _GO, _C)

NATIVE_TYPESCRIPT = _TYPESCRIPT.server(
    "tsc",
    "tsc --lsp --stdio",
    runs_project_code=False,
    settings={"typescript": {"disableAutomaticTypeAcquisition": True}},
)
OLDER_TYPESCRIPT = _TYPESCRIPT.server(
    "tsserver",
    "tsserver --disableAutomaticTypingAcquisition --suppressDiagnosticEvents",
    runs_project_code=False,
)
# Pyrefly is left out: it gives a file's earlier errors after a module that it imports has changed.
_KNOWN = (
    _PYTHON.server(
        "ty", "ty server", runs_project_code=False, options={"untrustedWorkspace": True}
    ),
    _PYTHON.server("basedpyright", "basedpyright-langserver --stdio"),
    _PYTHON.server("pyright", "pyright-langserver --stdio", runs_project_code=False),
    NATIVE_TYPESCRIPT,
    OLDER_TYPESCRIPT,
    # `cargo check` reads only the disk, and would hold the lock that the model's builds need.
    _RUST.server("rust-analyzer", "rust-analyzer", options={"checkOnSave": False}),
    _GO.server("gopls", "gopls", options={"pullDiagnostics": True}),
    # The index would be written into the project.
    _C.server(
        "clangd", "clangd --background-index=false --use-dirty-headers", runs_project_code=False
    ),
)

_LANGUAGE_IDS = {
    "python": ".py .pyi",
    "typescript": ".ts .mts .cts",
    "typescriptreact": ".tsx",
    "javascript": ".js .mjs .cjs",
    "javascriptreact": ".jsx",
    "rust": ".rs",
    "cpp": ".h .cc .cxx .hh .hpp .hxx",
    "ruby": ".rb",
    "csharp": ".cs",
    "kotlin": ".kt",
    "shellscript": ".sh",
}


def language_of(extension: str) -> Language | None:
    return next((language for language in LANGUAGES if extension in language.extensions), None)


def language_id(spec: ServerSpec, extension: str) -> str:
    known = (name for name, listed in _LANGUAGE_IDS.items() if extension in listed.split())
    return spec.language or next(known, extension.removeprefix("."))


class Config(Struct, forbid_unknown_fields=True):
    enabled: bool = True
    wait: Annotated[float, Meta(ge=0, le=600)] = 5
    servers: dict[str, dict[str, Any]] = {}


def server_specs(settings: Settings) -> list[ServerSpec]:
    """List the servers in the order in which they are tried, those in the config first."""
    config = settings.table("lsp", Config)
    known = {spec.name: spec for spec in _KNOWN}
    named = [_configured(name, keys, known.get(name)) for name, keys in config.servers.items()]
    others = [spec for spec in _KNOWN if spec.name not in config.servers]
    return [spec for spec in named + others if spec.enabled and config.enabled]


def _configured(name: str, keys: dict[str, Any], known: ServerSpec | None) -> ServerSpec:
    values = (msgspec.structs.asdict(known) if known else {}) | keys | {"name": name}
    try:
        if isinstance(values.get("command"), str):
            values["command"] = shlex.split(values["command"])
        spec = msgspec.convert(values, ServerSpec)
    except ValueError as error:
        problem = str(error).replace("$.", "")
        raise UsageError(
            f"[lsp.servers.{name}] in config.toml: {problem}. Correct or remove it."
        ) from None
    extensions = ["." + extension.lstrip("*.") for extension in spec.extensions]
    return msgspec.structs.replace(spec, extensions=extensions)
