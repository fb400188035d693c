"""The command line: reads flags, wires the parts, maps errors to exit codes."""
