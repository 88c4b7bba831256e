"""Validity indices as GEMSEO quality measures."""
