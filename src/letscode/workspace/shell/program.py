"""Which bash runs the commands."""

import os
import shutil
import sys

_HOMEBREW = "/opt/homebrew/bin:/usr/local/bin"


def find_bash() -> str | None:
    """The bash on PATH. On macOS, Homebrew's is preferred to Apple's, which is version 3.2."""
    bash = shutil.which("bash") or shutil.which("bash", path=os.defpath)
    if sys.platform == "darwin" and bash == "/bin/bash":
        return shutil.which("bash", path=_HOMEBREW) or bash
    return bash
