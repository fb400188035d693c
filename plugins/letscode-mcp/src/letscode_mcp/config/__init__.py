"""Which servers there are, and the settings of each."""
