"""Which notes the model is shown, at which moment, and how they stand in a request."""
