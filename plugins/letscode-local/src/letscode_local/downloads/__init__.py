"""Models from Hugging Face, and the consent that every download needs."""
