"""Trade studies: the Pareto front of several objectives, and its families."""
