"""The hooks of built-in plugins that a run must not go without."""

_VERDICT = ("before_finish", "run_end")
GUARDS = {
    "other_agents": ("register_providers",),
    "secrets": ("register_tools", "user_input"),
    "permissions": ("register_commands", "session_start"),
    "shell_hooks": ("register_commands", "user_input", "before_finish"),
    "limits": ("on_event", "on_usage", "before_request"),
    "checks": _VERDICT,
    "goals": _VERDICT,
    "answer_schema": ("session_start", *_VERDICT),
}
"""To pass over one that failed would lift a rule, a mask or a limit, or let a job succeed unjudged.

Gates are not among them, since a gate that fails has refused.
"""
