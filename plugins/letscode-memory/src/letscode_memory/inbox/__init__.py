"""Changes to the notes that wait for the user's word, so that no question holds up the work."""
