"""One plugin a feature. They use the same hooks as any other plugin, and not one another."""
