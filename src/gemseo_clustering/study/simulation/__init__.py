"""The disciplines of a study, and how they are simulated and their results kept."""
