"""Search of this project's past conversations."""
