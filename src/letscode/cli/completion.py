"""`letscode completion SHELL`."""

from pathlib import Path
from typing import Literal, cast, get_args

from cyclopts import App
from msgspec.structs import replace

from letscode.cli.parser import build_app
from letscode.core.commands import Flag
from letscode.core.errors import UsageError
from letscode.core.registry import CliRegistry
from letscode.core.schema import summary_of

Shell = Literal["bash", "zsh", "fish"]
_READ_EARLY_AS_PATHS = ("-C", "--plugin")
# cyclopts defines a function but does not register it. These lines do, and also call it when zsh
# has loaded the script from a file named `_letscode`.
_ZSH_ENDING = """
compdef _cyclopts_letscode letscode
if [[ $funcstack[1] == _letscode ]]; then
  _cyclopts_letscode "$@"
fi"""


def completion_script(shell: str, cli: CliRegistry) -> str:
    if shell not in get_args(Shell):
        raise UsageError(f"There is no completion for {shell!r}. Choose bash, zsh or fish.")
    app = build_app(
        replace(flag, type=list[Path]) if flag.name in _READ_EARLY_AS_PATHS else flag
        for flag in cli.values()
        if isinstance(flag, Flag)
    )
    for name, function in cli.items():
        if not isinstance(function, Flag):
            parent = app
            for word in name.split():
                if word not in parent:
                    about = summary_of(function) if name.endswith(word) else ""
                    parent.command(App(name=word, help=about, help_flags=(), version_flags=()))
                parent = parent[word]
    script = app.generate_completion(shell=cast(Shell, shell))
    return script + _ZSH_ENDING if shell == "zsh" else script
