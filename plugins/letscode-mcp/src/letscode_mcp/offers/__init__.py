"""What servers offer, as letscode's tools and commands."""
