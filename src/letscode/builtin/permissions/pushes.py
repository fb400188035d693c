"""The pushes in a command, and those that may drop commits, which no undo can bring back."""

import re

from letscode.workspace.shell.script import Script, Word

# git takes any start of an option that is not ambiguous. `--force-with-lease` counts, because a
# lease covers a colleague's commits too once the model has fetched.
_REWRITES_THE_REMOTE = re.compile(
    r"--(force(-w.*)?|m[a-z]*|de[a-z]*|pru[a-z]*)|-[46a-np-z]*[fd][46a-z]*|[+:].+"
)
_PUSH = ["git", "push"]


def pushes(script: Script) -> list[list[Word]]:
    """List the arguments of each `git push` that would change a remote."""
    commands = (words for words in script.readings() if [w.text for w in words[:2]] == _PUSH)
    return [words[2:] for words in commands if not _only_tries(words[2:])]


def _only_tries(arguments: list[Word]) -> bool:
    texts = [word.text for word in arguments]
    return not {"--dry-run", "-n", "--help"}.isdisjoint(texts) and "--no-dry-run" not in texts


def forcing_words(script: Script) -> list[Word]:
    """List the words by which a push may drop commits from the remote."""
    arguments = (word for words in pushes(script) for word in words)
    return [word for word in arguments if _may_force(word)]


def _may_force(word: Word) -> bool:
    if _REWRITES_THE_REMOTE.fullmatch(word.text):
        return True
    return not word.certain and not re.match(r"\w", word.text)
