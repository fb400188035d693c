"""The forms in which models give a command: as a list of words, with a folder, or as a patch."""

import os
import re
import shlex
from typing import Any

from letscode import Context, ToolError, shown_path

_SHELLS = ("bash", "sh", "zsh")
_IGNORED = ("max_output_tokens", "yield_time_ms", "login", "justification", "prefix_rule")
_PATCH_PROGRAMS = ("apply_patch", "applypatch")
_PROGRAM = r"apply_?patch"
_MARK = r"<<-? *(?P<quote>['\"]?)\\?(?P<tag>[\w-]+)(?P=quote)"
_CHANGE_OF_FOLDER = re.compile(r"""\s*cd +('[^']*'|"[^"$`\\]*"|[^\s'"$`\\;&|*?]+) *&&""")
_PATCH_FORMS = (
    rf"{_PROGRAM} *{_MARK} *\r?\n(?P<patch>.*)\n\s*(?P=tag)",
    rf"cat *{_MARK} *\| *{_PROGRAM} *\r?\n(?P<patch>.*)\n\s*(?P=tag)",
)


def in_our_form(given: dict[str, Any]) -> dict[str, Any]:
    """Take the arguments of other agents' shell tools, and blanks for those that are not meant."""
    given = {
        key: _as_one_line(value) if key in ("command", "cmd") else value
        for key, value in given.items()
        if key not in _IGNORED
    }
    if isinstance(milliseconds := given.pop("timeout_ms", None), int | float):
        given["timeout"] = given.get("timeout") or milliseconds / 1000
    if os.path.basename(str(given.get("shell"))) in _SHELLS:
        del given["shell"]
    if given.get("timeout") in (0, "0"):
        del given["timeout"]
    if given.get("job") and given.get("command") is None:
        given["command"] = ""  # A call that only waits for a job needs none.
    return given


def _as_one_line(command: Any) -> Any:
    if not (command and isinstance(command, list) and all(isinstance(w, str) for w in command)):
        return command
    if (
        len(command) == 3
        and os.path.basename(command[0]) in _SHELLS
        and command[1] in ("-c", "-lc")
    ):
        return command[2]
    return command[0] if len(command) == 1 else shlex.join(command)


def folder_of(ctx: Context, workdir: str) -> str:
    """Name `workdir` as a command would, or give nothing if it is the working folder."""
    folder = ctx.env.resolve(workdir.strip())
    return "" if folder == ctx.env.resolve(".") else shown_path(folder, ctx.cwd)


def in_folder(command: str, folder: str) -> str:
    """Write the folder into the command, so that rules, hooks and people all see where it runs."""
    if not (folder and command.strip()):
        return command
    # With `./`, the name is not looked up in CDPATH, nor taken for an option.
    enter = f"cd {shlex.quote(os.path.join('.', folder))} &&"
    stays_behind_the_cd = not re.search(r"[;\n#]|\|\||(?<![&>])&(?![&>])", command)
    return f"{enter} {command}" if stays_behind_the_cd else f"{enter} {{\n{command}\n\n}}"


def patch_in(command: str) -> tuple[str, str] | None:
    """If the command is a call of `apply_patch`, give the patch and the folder that it enters."""
    if "*** Begin Patch" not in command:
        return None
    entered = _CHANGE_OF_FOLDER.match(command)
    folder = os.path.expanduser(shlex.split(entered[1])[0]) if entered else ""
    rest = command[entered.end() if entered else 0 :].strip()
    if rest.startswith("*** Begin Patch"):  # The shell would run its lines as commands.
        return rest, folder
    for form in _PATCH_FORMS:
        found = re.fullmatch(form, rest, re.DOTALL)
        if found and found["tag"] not in found["patch"].split("\n"):
            return found["patch"], folder
    if re.match(rf"{_PROGRAM} +['\"]", rest) and len(words := _words(rest)) == 2:
        return words[1], folder
    _refuse_a_patch_among_commands(command)
    return None


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _refuse_a_patch_among_commands(command: str) -> None:
    """Refuse `apply_patch` in a script, whose other commands would run on unpatched files."""
    from letscode.workspace.shell.script import parse_script

    if any(words[0].text in _PATCH_PROGRAMS for words in parse_script(command).readings()):
        raise ToolError(
            "Nothing was run: a patch must be a call of its own.",
            advice="Use the apply_patch tool, and then run the other commands.",
        )
