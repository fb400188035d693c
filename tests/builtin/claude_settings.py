"""Writing Claude Code's settings files."""

import json

from tests.support import put


def settings(base=".", name="settings.json", **values):
    put(f"{base}/.claude/{name}", json.dumps(values))


def hook(command, matcher="", **more):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]
