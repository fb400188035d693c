"""`letscode doctor`: what works, what does not, and how to mend it."""

from letscode import CliRegistry, Context, hookimpl


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("doctor", _doctor)


async def _doctor(ctx: Context) -> int:
    """Check the config, the model, the sandbox and the plugins."""
    from letscode.builtin.doctor.findings import examine

    failed = False
    async for finding in examine(ctx):
        ctx.ui.show(f"{finding.verdict:5} {finding.subject:9}  {finding.text}")
        failed = failed or finding.verdict == "FAIL"
    return int(failed)
