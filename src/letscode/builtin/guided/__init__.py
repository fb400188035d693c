"""Guided mode: a model that is poor at calling tools is led through a job step by step."""

from letscode import CliRegistry, Context, Request, Responder, hookimpl


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--guided", "Lead the model step by step, as is done for small ones.")
    registry.flag("--no-guided", "Let the model call tools itself, however small it is.")


@hookimpl
def letscode_responder(request: Request, ctx: Context) -> Responder | None:
    from letscode.builtin.guided.choosing import responder

    return responder(request, ctx)


@hookimpl
def letscode_opening_request(request: Request, ctx: Context) -> Request | None:
    from letscode.builtin.guided.asking import opening
    from letscode.builtin.guided.choosing import is_expected

    return opening(request, ctx) if is_expected(request, ctx) else None
