"""A kit for testing plugins. Its pytest fixtures load by themselves."""

from letscode.testing.model import ScriptedModel, call
from letscode.testing.replay import Difference, replay
from letscode.testing.server import ScriptedServer
from letscode.testing.ui import RecordingUI

__all__ = ["Difference", "RecordingUI", "ScriptedModel", "ScriptedServer", "call", "replay"]
