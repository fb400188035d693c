"""`letscode --mode acp`: serve an editor over the Agent Client Protocol."""

from letscode import Frontend, FrontendFactory, Registry, hookimpl


@hookimpl
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    registry.add("acp", _frontend)


def _frontend() -> Frontend:
    from letscode_acp.frontend import AcpFrontend

    return AcpFrontend()
