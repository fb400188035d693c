"""`letscode --mode acp`: serve an editor over the Agent Client Protocol."""

from collections.abc import Callable

from letscode import Frontend, Registry, hookimpl


@hookimpl
def letscode_register_frontends(registry: Registry[Callable[[], Frontend]]) -> None:
    registry.add("acp", _frontend)


def _frontend() -> Frontend:
    from letscode_acp.frontend import AcpFrontend

    return AcpFrontend()
