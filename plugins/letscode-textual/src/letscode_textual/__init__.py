"""`letscode --frontend textual`: the conversation, full screen."""

from letscode import Frontend, FrontendFactory, Registry, hookimpl


@hookimpl
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    registry.add("textual", _frontend)


def _frontend() -> Frontend:
    from letscode_textual.frontend import TextualFrontend

    return TextualFrontend()
