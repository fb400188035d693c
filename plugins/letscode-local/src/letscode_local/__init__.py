"""`letscode --local`: a GGUF model served on this machine."""

from typing import TYPE_CHECKING

from letscode import (
    CliRegistry,
    Context,
    EndReason,
    Finding,
    LetscodeError,
    Model,
    ModelChange,
    Provider,
    ProviderFactory,
    Registry,
    RunResult,
    UsageError,
    hookimpl,
)

if TYPE_CHECKING:
    from letscode_local.server import Server


_API = "local-engine"


class _Servers(dict[str, "Server"]):
    """The servers that this agent has used, by the name of their model."""

    async def leave(self, keep: str | None = None) -> None:
        for name, server in list(self.items()):
            if name != keep:
                await server.leave()


@hookimpl
def letscode_register_providers(registry: Registry[ProviderFactory], ctx: Context) -> None:
    def connect(model: Model) -> Provider:
        from letscode_local.prompt_reader import WatchedProvider

        if not (server := ctx.state(_Servers).get(model.name)):
            raise UsageError(f"Name a local model as local/MODEL, not {model.name}.")
        return WatchedProvider(server.engine.provider(model, ctx), server.reader, ctx)

    registry.add(_API, connect)


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--local", "Run a model on this machine; -m names a GGUF file or OWNER/REPO.")
    registry.flag("--yes", "Agree to the downloads that a local model needs.")


@hookimpl
async def letscode_resolve_model(name: str | None, ctx: Context) -> Model | None:
    wanted = await _wanted(name, ctx)
    if wanted is None:
        return None
    try:
        return await _serve(wanted, ctx)
    except LetscodeError:
        raise
    except Exception as error:  # Any other failure would pass the choice on to a hosted model.
        raise LetscodeError(f"Cannot start the local model {wanted}: {error}") from error


@hookimpl(tryfirst=True)
async def letscode_before_request(ctx: Context) -> None:
    servers, model = ctx.state(_Servers), ctx.agent.model
    if servers and model:
        await servers.leave(keep=model.name)
        if server := servers.get(model.name):
            await server.join(ctx.ui)
            if ctx.settings.flags.get("local"):
                _record(model.name, ctx)


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    for server in ctx.state(_Servers).values():
        if run.error and server.died:
            ctx.ui.notify(f"{server.why_it_stopped()}\nThe next message starts it again.", "error")


@hookimpl
async def letscode_doctor(ctx: Context) -> list[Finding] | None:
    model = ctx.agent.model
    if not (model and (server := ctx.state(_Servers).get(model.name))):
        return None
    from letscode_local.doctor import examine

    return await examine(server, ctx)


@hookimpl(trylast=True)  # Other plugins still ask the model as the session ends.
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if reason not in ("reset", "switch"):
        await ctx.state(_Servers).leave()


async def _serve(wanted: str, ctx: Context) -> Model:
    from letscode_local.startup import prepare, start

    choice, servers = await prepare(wanted, ctx), ctx.state(_Servers)
    name = f"local/{choice.name}"
    await servers.leave(keep=name)  # Two models rarely fit in memory.
    if server := servers.get(name):
        await server.join(ctx.ui)
    else:
        server = servers[name] = await start(choice, _API, ctx)
    if ctx.ui.interactive and not ctx.agent.one_shot:
        server.reader.read_ahead(server.engine.provider(server.model, ctx), ctx)
    return server.model


async def _wanted(name: str | None, ctx: Context) -> str | None:
    """Return the local model that `name` asks for, or None if it is for another plugin."""
    if name and name.startswith("local/"):
        return name.removeprefix("local/") or "default"
    settings = ctx.settings
    if not settings.flags.get("local"):
        return None
    if name and name == settings.model and settings.sources.get("model") == "flag":
        return name
    if name is None or ctx.agent.model is None:
        return "default"  # A name from the config, the environment or the session is not for us.
    if name.lower().endswith(".gguf"):
        return name
    # /resume and /reload get here too, and must not send the code elsewhere unasked.
    if await ctx.ui.confirm(f"letscode was started with --local. Switch to {name} all the same?"):
        return None
    raise UsageError("Under --local, name a model as local/MODEL, or start without that flag.")


def _record(name: str, ctx: Context) -> None:
    """Note the local model in the session.

    Otherwise a plain `letscode -c` would carry a private conversation to a hosted model.
    """
    if ModelChange.latest(ctx.session.messages) != ModelChange(name):
        ctx.session.append(ModelChange(name).entry())
