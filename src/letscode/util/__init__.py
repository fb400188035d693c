"""Text, files and locks: private to letscode, and open to every layer and built-in plugin."""
