"""What the clusters or the regimes of a model are, in the user's variables."""
