"""The rows under the scrollback that prompt_toolkit redraws, and the keys that it reads."""
