"""Starting centroids and the number of clusters, found on a subsample of the data."""
