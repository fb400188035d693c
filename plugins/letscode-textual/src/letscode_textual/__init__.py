"""`letscode --frontend textual`: the conversation, full screen."""

from collections.abc import Callable

from letscode import Context, Frontend, Registry, hookimpl

__all__: list[str] = []


class _TakesContext:
    """A command's completer wants a `Context`, which only a hook is given."""

    context: Context | None = None


@hookimpl
def letscode_register_frontends(registry: Registry[Callable[[], Frontend]]) -> None:
    registry.add("textual", _frontend)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    if isinstance(ctx.ui, _TakesContext):
        ctx.ui.context = ctx


def _frontend() -> Frontend:
    from letscode_textual.frontend import TextualFrontend

    return TextualFrontend()
