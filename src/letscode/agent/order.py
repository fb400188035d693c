"""The built-in plugins, and the order in which they and other plugins get each hook."""

from typing import NamedTuple

BUILTINS = (
    "trust",
    "other_agents",
    "base_prompt",
    "models",
    "tools",
    "secrets",
    "permissions",
    "commands",
    "sessions",
    "attachments",
    "jobs",
    "instructions",
    "skills",
    "compaction",
    "context",
    "export",
    "stats",
    "warm_cache",
    "checkpoints",
    "checks",
    "goals",
    "limits",
    "small_models",
    "guided",
    "shell_hooks",
    "answer_schema",
    "task",
    "commit",
    "planning",
    "other_instances",
    "doctor",
    "configure",
    "plugin_admin",
)
"""In the order of registration. Every other plugin is registered after these."""


class Ends(NamedTuple):
    """The built-ins that get a hook before every other plugin, and those that get it after."""

    first: tuple[str, ...] = ()
    last: tuple[str, ...] = ()


ENDS = {
    # Other agents' files are read before any plugin asks for what was adopted from them.
    "register_providers": Ends(first=("other_agents",)),
    # A skill or a template takes only a name that is still free.
    "register_tools": Ends(last=("skills",)),
    # A guarding hook that cannot be read is known before the permission mode is settled.
    "register_commands": Ends(first=("shell_hooks",), last=("skills",)),
    # A yes to trust changes the settings. `--resume` switches session, which fires this hook again.
    "session_start": Ends(first=("trust",), last=("sessions",)),
    # Whether secrets are looked for everywhere depends on what has been attached.
    "user_input": Ends(first=("shell_hooks",), last=("secrets",)),
    # Nobody prepares, or pays for, a request that will not be sent. Compaction counts what the
    # others have added.
    "before_request": Ends(
        first=("models", "checks", "limits", "answer_schema"),
        last=("permissions", "compaction", "shell_hooks"),
    ),
    # What changes most often comes last, where it costs the least of the cached prefix.
    "prompt_sections": Ends(last=("base_prompt",)),
    # What other plugins put in front must not be taken for old history. A result may point
    # only to text that no plugin has taken out.
    "transform_context": Ends(first=("compaction",), last=("tools",)),
    # `/context` notes the request as it is really sent.
    "on_request": Ends(last=("context",)),
    # Nobody is asked to approve what a shell hook then refuses. Only a call that every gate has
    # passed is recorded and timed.
    "before_tool_call": Ends(
        first=("shell_hooks",), last=("checkpoints", "checks", "small_models")
    ),
    "before_access": Ends(last=("checkpoints",)),
    # A loop shows in the tool's own results. What a formatter then does to a file is the run's too.
    "after_tool_call": Ends(first=("small_models",), last=("checkpoints",)),
    # A helper's changes are the run's too, so it ends first.
    # The check needs the list of changed files. While the run goes on, no answer is the final one.
    "before_finish": Ends(
        first=("task", "checkpoints", "small_models"), last=("shell_hooks", "answer_schema")
    ),
    "model_failed": Ends(first=("task", "checkpoints")),
    "run_end": Ends(first=("task", "checkpoints")),
    # Where the first answer wins, letscode's own is the last resort.
    "resolve_model": Ends(last=("models",)),
    "system_prompt": Ends(last=("base_prompt",)),
    "responder": Ends(last=("guided",)),
}
"""The exceptions to the order of registration. Built-ins use no `tryfirst` or `trylast`."""


def rank_of_builtin(name: str, hook: str) -> tuple[int, int]:
    """Return the band of a built-in (-1 first, 0 ordinary, 1 last) and its place in that band.

    Other plugins reach the same three bands with `tryfirst` and `trylast`. They come after the
    built-ins of their band, or before them in a hook whose first answer wins.
    """
    first, last = ENDS.get(hook, Ends())
    if name in first:
        return -1, first.index(name)
    return (1, last.index(name)) if name in last else (0, 0)
