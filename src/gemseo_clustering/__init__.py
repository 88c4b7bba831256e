"""Possibilistic and fuzzy clustering for GEMSEO."""
