"""The marks with which a tool call that is written as text begins."""

import re

DSML = "｜DSML｜"
OPENERS = (
    "<tool_call>",
    "<function=",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<tools>",
    "<function_calls>",
    "<invoke name=",
    "<minimax:tool_call>",
    f"<{DSML}",
    "<｜tool▁call",
    "<|tool_call",
    "<start_function_call>",
)
OPENER = re.compile("|".join(map(re.escape, OPENERS)))
MAX_OPENERS = 64
