"""Reaching models: one module a wire format, with history repair and retries around them."""
