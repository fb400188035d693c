"""`--help` and `letscode completion SHELL`, which cyclopts writes from one tree of commands."""

from pathlib import Path
from typing import Literal

from cyclopts import App
from msgspec.structs import replace

from letscode.cli.parser import flags_app, new_app
from letscode.cli.subcommands import subcommand_app, subcommands_in
from letscode.core.commands import Flag
from letscode.core.registry import CliRegistry

_READ_EARLY_AS_PATHS = ("-C", "--plugin")
# cyclopts defines a function but does not register it. These lines do, and also call it when zsh
# has loaded the script from a file named `_letscode`.
_ZSH_ENDING = """
compdef _cyclopts_letscode letscode
if [[ $funcstack[1] == _letscode ]]; then
  _cyclopts_letscode "$@"
fi"""


def print_help(cli: CliRegistry, words: list[str]) -> None:
    """Print the page of the subcommand that `words` start with, or else the main page."""
    tree = _command_tree(cli)
    path, _, _ = tree.parse_commands(words)
    if not path:
        tree.usage = "Usage: letscode [FLAGS] [MESSAGE...]\n   or: letscode COMMAND [ARGUMENTS]\n"
    tree.help_print(list(path))


def add_completion(cli: CliRegistry) -> None:
    def completion(shell: Literal["bash", "zsh", "fish"]) -> None:
        """Print the script that completes flags in bash, zsh or fish."""
        script = _command_tree(cli).generate_completion(shell=shell)
        print(script + _ZSH_ENDING if shell == "zsh" else script)

    if "completion" not in cli:
        cli.command("completion", completion)


def _command_tree(cli: CliRegistry) -> App:
    """Describe every flag and subcommand. A launch skips this, and describes only what it uses."""
    tree = flags_app(
        replace(flag, type=list[Path]) if flag.name in _READ_EARLY_AS_PATHS else flag
        for flag in cli.values()
        if isinstance(flag, Flag)
    )
    subcommands = subcommands_in(cli)
    for name in sorted(subcommands):  # So `plugins` comes before `plugins list`.
        parent = tree
        for group in name.split()[:-1]:
            if group not in parent:
                parent.command(new_app(group, ""))
            parent = parent[group]
        parent.command(subcommand_app(name, subcommands[name]))
    for name in tree:
        if verbs := ", ".join(tree[name]):
            tree[name].help = f"{tree[name].help} Subcommands: {verbs}.".lstrip()
    return tree
