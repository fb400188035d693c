"""The wire formats: how each API writes a request, and how its reply is read."""
