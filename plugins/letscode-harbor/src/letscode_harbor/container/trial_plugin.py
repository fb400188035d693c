"""The plugin that letscode runs with in a task's container.

It writes what Harbor reads afterwards, and keeps the model's jobs running for the verifier.
"""

import asyncio
import json
import os
from collections import defaultdict
from pathlib import Path

from letscode import (
    Context,
    EndReason,
    Model,
    RunResult,
    Usage,
    hookimpl,
    write_atomically,
)

_READABLE = 0o644  # By the user who runs Harbor, who is seldom the container's.


class _Trial:
    def __init__(self) -> None:
        self.logs = Path(os.environ["HARBOR_AGENT_LOGS"])
        self.used: dict[str, Usage] = defaultdict(Usage)
        self.run = RunResult(exit_code=1)


@hookimpl
def letscode_on_usage(model: Model, usage: Usage, ctx: Context) -> None:
    trial = ctx.state(_Trial)
    trial.used[model.name] += usage
    in_harbors_words = {
        name: {
            "n_input_tokens": total.input_tokens,
            "n_cache_tokens": total.cache_read_tokens,
            "n_output_tokens": total.output_tokens,
            "cost_usd": total.cost_usd,
        }
        for name, total in trial.used.items()
    }
    write_atomically(trial.logs / "usage.json", json.dumps(in_harbors_words), mode=_READABLE)


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    ctx.state(_Trial).run = run


@hookimpl(tryfirst=True)
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if reason in ("reset", "switch"):
        return
    trial = ctx.state(_Trial)
    if ctx.session.messages:
        await ctx.agent.submit(f"/export {trial.logs / 'trajectory.json'}")
    if ctx.env.jobs():
        # A job ends with letscode, so letscode stays for as long as there is one.
        write_atomically(trial.logs / "exit_code", str(trial.run.exit_code), mode=_READABLE)
        while ctx.env.jobs():
            await asyncio.sleep(1)
