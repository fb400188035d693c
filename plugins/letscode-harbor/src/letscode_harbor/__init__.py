"""letscode as an agent of the Harbor harness: `harbor run --agent letscode_harbor:Letscode`."""

from letscode_harbor.agent import Letscode

__all__ = ["Letscode"]
