"""Asking whether a project's own settings and code may be used."""

from pathlib import Path

from letscode import CliRegistry, Context, hookimpl, printable, spelled_out, to_json
from letscode.config import trust
from letscode.workspace.project import project_root


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("trust", trust_project)
    registry.command("untrust", untrust_project)


@hookimpl(tryfirst=True)
async def letscode_session_start(ctx: Context) -> None:
    if not ctx.settings.withheld:
        return
    claims = trust.claims_of(ctx.settings.project_root, ctx.settings.cwd)
    if ctx.ui.interactive and trust.decision(claims) is None:
        question = "Trust this project? Its settings can run programs and send your code elsewhere."
        trusted = await ctx.ui.confirm(question, detail=spelled_out(_in_full(claims)))
        trust.decide(claims, trusted)
        if trusted:
            await ctx.agent.reload()
            return
    ctx.warn_once(
        f"This project is not trusted, so these are ignored: {', '.join(claims.names)}. "
        "To use them, read them and run `letscode trust`."
    )


def trust_project() -> None:
    """Let this project's settings, extensions and servers be used, as they are now."""
    claims = _decide(True)
    print(printable("\n  ".join([f"Trusted {claims.folder}", *claims.names])))


def untrust_project() -> None:
    """Take back the trust in this project."""
    print(printable(f"No longer trusted: {_decide(False).folder}"))


def _decide(trusted: bool) -> trust.Claims:
    claims = trust.claims_of(project_root(Path.cwd()), Path.cwd())
    trust.decide(claims, trusted)
    return claims


def _in_full(claims: trust.Claims) -> str:
    return "\n\n".join(
        f"{name}:\n{value if isinstance(value, str) else to_json(value).decode()}"
        for name, value in claims.items.items()
    )
