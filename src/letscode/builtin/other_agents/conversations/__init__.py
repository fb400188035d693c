"""Reads the conversations that Claude Code, Codex and pi have saved, and never writes to them."""
