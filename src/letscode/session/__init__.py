"""Conversations as append-only JSONL trees."""
