"""What a study writes: the results folder, the summary and the report."""
