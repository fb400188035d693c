"""The limits within which the model's commands run."""
