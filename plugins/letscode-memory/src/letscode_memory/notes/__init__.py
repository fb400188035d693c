"""The notes on disk: their format, their index, and how one is saved, checked and replaced."""
