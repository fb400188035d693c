"""Bash: starting it, and taking its commands apart."""
