"""The user's files: reading them, editing them and saving them."""
