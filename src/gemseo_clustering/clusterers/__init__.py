"""The GEMSEO clusterers, each beside its settings."""
