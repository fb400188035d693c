"""Child processes: starting them, collecting their output, and ending them."""
