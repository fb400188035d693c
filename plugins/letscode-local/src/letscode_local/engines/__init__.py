"""The programs that run a model, and how they are found or installed."""
