"""The plugin host, the loop and the Agent."""
