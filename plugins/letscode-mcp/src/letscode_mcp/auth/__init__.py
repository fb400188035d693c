"""Signing in to a server with OAuth."""
