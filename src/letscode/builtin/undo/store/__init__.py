"""Copies of files, and the paths and states that they belong to."""
