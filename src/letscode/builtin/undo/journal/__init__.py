"""What a run changed, and the three sources from which that is learnt."""
