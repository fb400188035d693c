"""Opening a page for the person."""

import os
import sys
import threading
import webbrowser


def open_page(url: str) -> None:
    """Open `url` on a desktop. Without one, Python would start a text browser over our prompt."""
    if sys.platform == "darwin" or any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    ):
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
