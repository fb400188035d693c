"""What `/lsp` and `letscode doctor` say."""

from pathlib import Path

from letscode import Context, Finding, UsageError, shown_path
from letscode_lsp.catalog import LANGUAGES, Config, server_specs
from letscode_lsp.hub import Hub
from letscode_lsp.installed import Found, NotLocalError, missing_server, sample_files, servers_for


async def run_command(args: str, hub: Hub, ctx: Context) -> str:
    if args == "restart":
        await hub.end_servers()
        return "The language servers have ended. Each starts again when it is needed."
    if args:
        raise UsageError("Usage: /lsp [restart]")
    return "\n".join(finding.text for finding in findings(hub, ctx))


def findings(hub: Hub, ctx: Context) -> list[Finding]:
    try:
        if not ctx.settings.table("lsp", Config).enabled:
            return [Finding("skip", "lsp", "Language servers are off: [lsp] enabled = false.")]
        specs = server_specs(ctx.settings)
    except UsageError as error:
        return [Finding("FAIL", "lsp", str(error))]
    # A server that has been used may serve a folder too deep for `sample_files`.
    samples = [checker.first_file for checker in hub.checkers.values()]
    served = {extension for spec in specs for extension in spec.extensions}
    served |= {extension for language in LANGUAGES for extension in language.extensions}
    samples += [path for path in sample_files(ctx.settings) if path.suffix in served]
    try:
        by_text = {each.text: each for path in samples for each in _findings_for(path, hub, ctx)}
    except NotLocalError as error:
        return [Finding("skip", "lsp", str(error))]
    nothing = Finding("skip", "lsp", "This project has no files for a language server.")
    return list(by_text.values()) or [nothing]


def _findings_for(path: Path, hub: Hub, ctx: Context) -> list[Finding]:
    """Give the state of each server that is passed over, and of the one that serves."""
    states = []
    for found in servers_for(path, ctx):
        states.append(_state(found, hub, ctx))
        if states[-1].verdict == "ok":
            return states
    if any(found.needs_trust for found in servers_for(path, ctx)):
        return states
    return [*states, Finding("warn", "lsp", missing_server(path, ctx))]


def _state(found: Found, hub: Hub, ctx: Context) -> Finding:
    if found.needs_trust:
        return Finding("warn", "lsp", found.refusal)
    checker = hub.checkers.get(found.key)
    server = checker.server if checker else None
    if server and server.failures and not server.running:
        outlook = "stays off until /lsp restart" if server.given_up else "will be tried again"
        return Finding("warn", "lsp", f"{server.failures[-1]} It {outlook}.")
    state = "starts when it is needed"
    if server and (server.running or server.starting):
        state = "is running" if server.running else "is starting"
    folder = "" if found.root == ctx.settings.project_root else shown_path(found.root, ctx.cwd)
    text = f"{found.spec.name} ({found.program}) {state}" + (f" in {folder}." if folder else ".")
    return Finding("ok", "lsp", text)
