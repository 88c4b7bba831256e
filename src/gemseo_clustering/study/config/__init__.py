"""The study file: its text, its sections, the algorithms it names and its schema."""
