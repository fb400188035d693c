"""What can be told from a text alone: its words, paths and secrets, and its likeness to another."""
