"""What a command is for, as far as its programs' names tell. No guard may rely on this."""

from typing import Literal

from letscode.workspace.shell.script import Part, parse_script

Purpose = Literal["looks", "records", "edits", "runs"]

_LOOKING = {
    *("[", "awk", "basename", "bat", "cat", "cd", "cut", "date", "dirname", "du", "echo", "egrep"),
    *("fd", "file", "find", "grep", "head", "jq", "less", "ls", "nl", "od", "printf", "pwd"),
    *("readlink", "realpath", "rg", "sed", "sleep", "sort", "stat", "tail", "tr", "tree", "true"),
    *("type", "uniq", "wc", "which", "xxd"),
}
_EDITING = {"chmod", "cp", "ln", "mkdir", "mv", "patch", "rm", "rmdir", "touch"}
_GIT_LOOKING = {"blame", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"}
_GIT_EDITING = {
    *("am", "apply", "bisect", "checkout", "cherry-pick", "clean", "merge", "mv", "pull", "rebase"),
    *("reset", "restore", "revert", "rm", "stash", "submodule", "subtree", "switch"),
    *("checkout-index", "filter-branch", "merge-file", "read-tree", "sparse-checkout"),
}
_GIT_BRANCHING = (["checkout", "-b"], ["switch", "-c"])
_EDITING_OPTIONS = {
    "sed": ("-i", "-Ei", "-ni", "-ri", "--in-place"),
    "perl": ("-i", "-pi", "-0pi"),
    "awk": ("-i",),
    "sort": ("-o",),
    "find": ("-delete", "-exec", "-ok", "-fprint"),
    "fd": ("-x", "-X", "--exec"),
}


def purpose_of(command: str) -> Purpose:
    """Say whether a command only `looks` at files, ends by editing them, or `runs` something.

    One that changes only what git keeps, as a commit or a push does, `records`.
    """
    script = parse_script(command)
    if script.unclear:
        return "runs"
    # A `tee` mostly keeps the output of what runs before it.
    purposes = [_purpose(part) for part in script.parts if part.words and not _is_tee(part)]
    if deeds := [purpose for purpose in purposes if purpose in ("edits", "runs")]:
        return deeds[-1]
    writes = any(not output.text.startswith("/dev/") for output in script.outputs)
    if writes or any(map(_is_tee, script.parts)):
        return "edits"
    return "records" if "records" in purposes else "looks"


def _is_tee(part: Part) -> bool:
    return bool(part.words) and part.words[0].text == "tee"


def _purpose(part: Part) -> Purpose:
    program, *arguments = (word.text for word in part.words)
    if program == "git":
        *_, reading = part.readings()
        return _git_purpose([word.text for word in reading[1:]])
    options = _EDITING_OPTIONS.get(program, ())
    if program in _EDITING or any(argument.startswith(options) for argument in arguments):
        return "edits"
    return "looks" if program in _LOOKING else "runs"


def _git_purpose(words: list[str]) -> Purpose:
    subcommand = words[0] if words else ""
    if subcommand in _GIT_LOOKING or words[:2] in (["stash", "list"], ["stash", "show"]):
        return "looks"
    return "edits" if subcommand in _GIT_EDITING and words[:-1] not in _GIT_BRANCHING else "records"
