"""The work of a `task` call: a helper that a remark does not stop."""

import asyncio

from letscode import Context, HelperProfile, describe_error, one_line
from letscode.builtin.task.helpers import run_helper
from letscode.builtin.task.state import HelperReport, Helpers

_CARRIES_ON = (
    "The user has made a remark. The helper carries on without it, so do not repeat its work or "
    "change its files. You will get its report before the run ends."
)


async def delegate(
    prompt: str, ctx: Context, *, write: bool, profile: HelperProfile | None = None
) -> str:
    """Wait for a helper's report. At a remark, return at once and leave the helper at work."""
    helpers = ctx.state(Helpers)

    async def report_step(line: str) -> None:
        if helper in helpers.detached:
            ctx.ui.notify(f"· helper: {line.rstrip()}")
        else:
            await ctx.progress(line)

    def report_later(text: str) -> None:
        helpers.reports.append(HelperReport(one_line(prompt, 200), text))

    def ended(_: object) -> None:
        if not helper.cancelled():
            error = helper.exception()
            report_later(describe_error(error) if error else helper.result())

    work = run_helper(
        prompt, ctx, write=write, report_step=report_step, profile=profile, on_stop=report_later
    )
    helper, remark = asyncio.create_task(work), asyncio.create_task(ctx.redirected())
    try:
        await asyncio.wait([helper, remark], return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        helper.cancel()
        await asyncio.gather(helper, return_exceptions=True)
        raise
    finally:
        remark.cancel()
    if helper.done():
        return helper.result()
    helpers.detached.hold(helper).add_done_callback(ended)
    return _CARRIES_ON
