"""Settings, their sources, and project trust."""
