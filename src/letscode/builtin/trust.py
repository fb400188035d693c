"""Asking whether a project's own settings and code may be used."""

from pathlib import Path

from letscode import CliRegistry, Context, hookimpl, printable, spelled_out, to_json
from letscode.config import trust
from letscode.workspace.git import project_root


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("trust", trust_project)
    registry.command("untrust", untrust_project)


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    if not ctx.settings.withheld:
        return
    settings = ctx.settings
    waiting = [
        claims
        for claims in _all_claims(settings.config_root, settings.cwd)
        if set(claims.names) & set(settings.withheld) and trust.decision(claims) is None
    ]
    if ctx.ui.interactive and waiting:
        question = "Trust this project? Its settings can run programs and send your code elsewhere."
        detail = spelled_out("\n\n".join(map(_in_full, waiting)))
        trusted = await ctx.ui.confirm(question, detail=detail)
        for claims in waiting:
            trust.decide(claims, trusted)
        if trusted:
            await ctx.agent.reload()
            return
    ctx.warn_once(
        f"This project is not trusted, so these are ignored: {', '.join(settings.withheld)}. "
        "To use them, read them and run `letscode trust`."
    )


def trust_project() -> None:
    """Allow this project's own settings, plugins and servers, until they change."""
    own, adopted = _all_claims(project_root(Path.cwd()), Path.cwd())
    trust.decide(own, True)
    if adopted.items:  # Without any, its fingerprint is that of a project with no settings.
        trust.decide(adopted, True)
    print(printable("\n  ".join([f"Trusted {own.folder}", *own.names, *adopted.names])))


def untrust_project() -> None:
    """Stop using this project's own settings, plugins and servers."""
    own, adopted = _all_claims(project_root(Path.cwd()), Path.cwd())
    trust.forget(own)
    trust.decide(own, False)
    trust.decide(adopted, False)
    print(printable(f"No longer trusted: {own.folder}"))


def _all_claims(root: Path, cwd: Path) -> tuple[trust.Claims, trust.Claims]:
    return trust.claims_of(root, cwd), trust.adopted_claims_of(root, cwd)


def _in_full(claims: trust.Claims) -> str:
    return "\n\n".join(
        f"{name}:\n{value if isinstance(value, str) else to_json(value).decode()}"
        for name, value in claims.items.items()
    )
