"""Sessions that outlive their terminal.

A conversation runs in a process of its own, on a pseudo-terminal of its own (`own_terminal`). The
user's terminal only runs a `relay`, which may come and go. The `keeper` decides what its going
means, and notes the session's state in the `roster` that the `subcommands` read.
"""
