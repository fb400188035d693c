"""A kit for testing plugins. Its pytest fixtures load by themselves."""

from letscode.testing.model import ScriptedModel, call
from letscode.testing.server import ScriptedServer
from letscode.testing.ui import RecordingUI

__all__ = ["RecordingUI", "ScriptedModel", "ScriptedServer", "call"]
