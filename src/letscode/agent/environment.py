"""The choice of the environment in which tools work."""

import contextlib
from pathlib import Path

from letscode.agent.env_views import SharedEnv
from letscode.agent.host import PLUGIN_FAILURES, Host
from letscode.core.env import ExecutionEnv
from letscode.core.errors import LetscodeError, describe_error
from letscode.workspace.local import LocalEnv


async def supplied_env(host: Host) -> tuple[ExecutionEnv, Path] | None:
    """Ask the plugins for an environment, and return it with the project's root in it.

    A plugin's failure is fatal here, because work meant for elsewhere must not run on this machine.
    """
    for impl in host.implementations("execution_env", latest_first=True):
        try:
            if (env := await host.ask(impl, {})) is not None:
                return env, await project_root_in(env)
        except PLUGIN_FAILURES as error:
            raise LetscodeError(
                f"Plugin {impl.plugin_name} could not supply its environment: "
                f"{describe_error(error)}. Mend that, or disable the plugin."
            ) from error
    return None


async def project_root_in(env: ExecutionEnv) -> Path:
    """Find the nearest folder that holds `.git`, or else the working folder."""
    for folder in (env.cwd, *env.cwd.parents):
        with contextlib.suppress(OSError):
            if await env.stat(folder / ".git"):
                return folder
    return env.cwd


def env_for_child(parents: ExecutionEnv) -> ExecutionEnv:
    """Make a child agent's environment, which starts with its parent's sandbox."""
    env: ExecutionEnv
    if type(parents) is LocalEnv:
        env = LocalEnv(parents.cwd, keeps_logs=parents.keeps_logs, parent=parents)
    else:
        env = SharedEnv(parents)
    env.hidden_variables |= parents.hidden_variables
    env.sandbox = parents.sandbox
    return env
