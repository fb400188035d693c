"""Finds what is worth a note, in the commands that ran and in what was said."""
