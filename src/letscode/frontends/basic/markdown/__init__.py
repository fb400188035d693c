"""Markdown, drawn for a terminal while it streams."""
