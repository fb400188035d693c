"""The placeholders in a template or a skill: arguments, variables and commands."""

import re
import shlex
from pathlib import Path

from letscode import CHARS_PER_TOKEN, Context, Effects, ToolCall, command_line, new_id

COMMAND_SECONDS = 120
_MAX_OUTPUT_CHARS = 30_000
_ARGUMENT = (
    r"(?<!\\)\\(?P<escaped>\$(?:\d|ARGUMENTS))"
    r"|\$ARGUMENTS\[(?P<index>\d{1,3})\]"
    r"|(?P<all>\{\{\s*args\s*\}\}|\$ARGUMENTS\b|\$@)"
    r"|(?<!print )\$(?P<number>\d{1,2})(?![.,]?\d)"  # Not awk's field, nor a price.
)
_VARIABLE = r"\$\{?(?:CLAUDE_|LETSCODE_)?(?P<variable>SKILL_DIR|PROJECT_DIR|SESSION_ID)\b\}?"
_PLACEHOLDER = re.compile(rf"{_ARGUMENT}|{_VARIABLE}|(?P<base>\{{baseDir\}})")
_COMMAND = re.compile(r"(?<![^\s(])!`(?P<inline>[^`\n]+)`|(?ms:^```! *\n(?P<block>.*?)\n```)")
_ENDS_IN_SINGLE_QUOTES = re.compile(r"""(?:[^'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")*+'[^']*""")


class Expansion:
    """One use of a file in `folder`. Text that was filled in is never itself expanded."""

    def __init__(self, args: str, folder: Path | None, ctx: Context) -> None:
        self._args, self._folder, self._ctx = args, folder, ctx
        self.used_arguments = False
        try:
            self._words = shlex.split(args.replace("\\", "\\\\"))
        except ValueError:  # An apostrophe reads as an unclosed quote.
            self._words = args.split()

    async def text(self, body: str) -> str:
        text, done = "", 0
        for command in _COMMAND.finditer(body):
            text += self._filled(body[done : command.start()])
            text += await self._output(command["inline"] or command["block"])
            done = command.end()
        return text + self._filled(body[done:])

    def _filled(self, text: str) -> str:
        def fill(found: re.Match[str]) -> str:
            if (values := self._values(found)) is None:
                return found["escaped"] or found[0]
            return self._args if found["all"] else values[0]

        return _PLACEHOLDER.sub(fill, text)

    def _values(self, found: re.Match[str]) -> list[str] | None:
        """Give the words that a placeholder stands for, or None if it stays as it is written."""
        # Outside a folder of prompts, `$@` belongs to a shell script that the text quotes.
        in_prompts = self._folder is not None and self._folder.name == "prompts"
        if found["escaped"] or (found[0] == "$@" and not in_prompts):
            return None
        if found["variable"] or found["base"]:
            known = {
                "PROJECT_DIR": self._ctx.settings.project_root,
                "SESSION_ID": self._ctx.session.id,
            }
            value = known.get(found["variable"], self._folder)
            return None if value is None else [str(value)]
        if found["all"]:
            self.used_arguments = True
            return self._words
        index = int(found["index"]) if found["index"] else int(found["number"]) - self._first
        if not 0 <= index < len(self._words):
            return None
        self.used_arguments = True
        return [self._words[index]]

    @property
    def _first(self) -> int:
        """Give the first argument's number: 0 for Claude Code, and 1 for every other agent."""
        owners = [part for part in (self._folder or Path()).parts if part.startswith(".")]
        return 0 if owners[-1:] == [".claude"] else 1

    def _as_command(self, written: str) -> str:
        """Fill in a command. Anything but a plain word goes in a variable, to stay text."""
        assignments: list[str] = []

        def word(value: str) -> str:
            if shlex.quote(value) == value:
                return value
            assignments.append(f"argument{len(assignments)}={shlex.quote(value)}; ")
            return f"${{argument{len(assignments) - 1}}}"

        def fill(found: re.Match[str]) -> str:
            if (values := self._values(found)) is None:
                return found["escaped"] or found[0]
            words = " ".join(map(word, values))
            if "$" in words and _ENDS_IN_SINGLE_QUOTES.fullmatch(written, 0, found.start()):
                return f"'\"{words}\"'"
            return words

        command = _PLACEHOLDER.sub(fill, written)
        return "".join(assignments) + command

    async def _output(self, written: str) -> str:
        command, agent = self._as_command(written), self._ctx.agent
        call = ToolCall(new_id(), "template", {"command": command})
        if block := await agent.gate_access(call, Effects(command=command)):
            agent.ui.notify(f"Not run: {command_line(command, 100)}. {block.reason}", "warning")
            return f"[`{command}` was not run. {block.reason} {block.advice}".rstrip() + "]"
        await agent.ensure_model()  # Until then, the window is a guess.
        room = min(agent.window * CHARS_PER_TOKEN // 8, _MAX_OUTPUT_CHARS)
        result = await agent.env.run(command, timeout=COMMAND_SECONDS, max_chars=room)
        ending = "timed out" if result.timed_out else f"exited with code {result.exit_code}"
        return result.output.rstrip() + ("" if result.exit_code == 0 else f"\n[It {ending}.]")
