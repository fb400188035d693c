"""Which models there are, where they live, their keys, and what is known of them."""
