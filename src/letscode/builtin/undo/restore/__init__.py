"""Applying work, usually a run's in reverse, to the files as they are now."""
