"""`letscode --frontend textual`: the conversation, full screen."""

from collections.abc import Callable

from letscode import Frontend, Registry, hookimpl

__all__: list[str] = []


@hookimpl
def letscode_register_frontends(registry: Registry[Callable[[], Frontend]]) -> None:
    registry.add("textual", _frontend)


def _frontend() -> Frontend:
    from letscode_textual.frontend import TextualFrontend

    return TextualFrontend()
