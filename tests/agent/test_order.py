"""The order in which plugins get each hook. A change to it must be meant."""

import re

import pytest

from letscode import create_agent
from letscode.agent.order import ENDS
from tests.agent.test_plugin_host import plugin
from tests.support import ROOT

# OTHERS stands for a plugin that is not built in.
ORDER = {
    "register_providers": ("other_agents models OTHERS"),
    "register_tools": ("tools secrets task planning OTHERS skills"),
    "register_commands": (
        "shell_hooks models permissions commands sessions attachments jobs instructions "
        "compaction context export checkpoints goals task commit planning frontends OTHERS "
        "skills"
    ),
    "session_start": (
        "trust other_agents base_prompt tools permissions jobs context checkpoints checks goals"
        " shell_hooks answer_schema planning other_instances OTHERS sessions"
    ),
    "user_input": ("shell_hooks base_prompt attachments skills OTHERS secrets"),
    "before_request": (
        "models checks limits answer_schema base_prompt commands attachments jobs goals task "
        "OTHERS permissions compaction shell_hooks"
    ),
    "prompt_sections": ("permissions instructions skills checks answer_schema OTHERS base_prompt"),
    "transform_context": ("compaction OTHERS tools"),
    "on_request": ("warm_cache checkpoints small_models OTHERS context"),
    "before_tool_call": ("shell_hooks secrets permissions OTHERS checkpoints checks small_models"),
    "before_access": ("secrets permissions OTHERS checkpoints"),
    "after_tool_call": ("small_models secrets checks goals shell_hooks OTHERS checkpoints"),
    "before_finish": (
        "task checkpoints small_models permissions checks goals OTHERS shell_hooks answer_schema"
    ),
    "model_failed": ("task checkpoints checks guided OTHERS"),
    "run_end": (
        "task checkpoints base_prompt models commands attachments jobs context stats checks "
        "goals limits guided shell_hooks answer_schema OTHERS"
    ),
    "resolve_model": ("OTHERS models"),
    "system_prompt": ("OTHERS base_prompt"),
    "responder": ("OTHERS guided"),
}
FIRST_ANSWER_WINS = ("resolve_model", "system_prompt", "responder")


@pytest.mark.parametrize("hook", ENDS)
def test_the_order_is_as_pinned(letscode_project, hook):
    agent = create_agent(installed=False, plugins=[plugin("OTHERS", **{hook: lambda: None})])
    called = agent.host.implementations(hook, latest_first=hook in FIRST_ANSWER_WINS)
    names = [each.plugin_name for each in called]
    assert names == ORDER[hook].split()
    assert {*ENDS[hook].first, *ENDS[hook].last} <= {*names}


def test_no_built_in_sets_its_own_place():
    files = (ROOT / "src/letscode/builtin").rglob("*.py")
    assert not [file for file in files if re.search("tryfirst|trylast", file.read_text())]
