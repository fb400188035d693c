"""Speaking to one server: its process or address, its handshake and its questions."""
