"""A command: /standup has the model sum up your recent commits and your unfinished work.

    letscode --plugin standup.py "/standup 3"

The command gathers the facts itself, so the model needs one request and no tool.
"""

import shlex

from letscode import (
    CommandRegistry,
    Context,
    LetscodeError,
    Prompt,
    Text,
    UsageError,
    hookimpl,
    plural,
)

REQUEST = """Write my stand-up update for the last {period} from what is attached: what I finished,
and what is in progress. Use at most five plain bullet points, and run no tools."""


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    """Add /standup. `/help` shows its usage and the first line of its docstring."""
    registry.add("standup", standup, usage="[DAYS]")


async def standup(args: str, ctx: Context) -> Prompt | str:
    """Sum up your commits of the last day, or of more

    A string that a command returns is shown to the user, and a `Prompt` goes to the model.
    """
    days = args.strip() or "1"
    if not (days.isdecimal() and 1 <= int(days) <= 365):
        raise UsageError("Usage: /standup [DAYS], with a number from 1 to 365.")
    period = plural(int(days), "day")
    unfinished = await git(ctx, "status", "--short")
    email = await git(ctx, "config", "--default=", "user.email")
    if not email:
        raise LetscodeError("git does not know who you are. Run: git config user.email ADDRESS")
    mine = ["--fixed-strings", f"--author=<{email}>", f"--since={int(days)} days ago"]
    commits = await git(ctx, "log", "--branches", "--no-merges", "--format=%as %s", *mine)
    if not (commits or unfinished):
        return f"You have no commits in the last {period}, and no uncommitted work."
    facts = f"My commits:\n{commits or 'None.'}\n\nUncommitted files:\n{unfinished or 'None.'}"
    return Prompt(REQUEST.format(period=period), attachments=(Text(facts),))


async def git(ctx: Context, *words: str) -> str:
    """Run git where the model's commands run, and return its output."""
    done = await ctx.env.run(shlex.join(["git", *words]), timeout=30)
    if done.exit_code != 0:
        raise LetscodeError(f"git {words[0]} failed: {done.output.strip() or 'it took too long'}")
    return done.output.rstrip()
