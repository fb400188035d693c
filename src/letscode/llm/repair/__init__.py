"""What mends a request that a server would refuse, or a reply that a model got wrong."""
