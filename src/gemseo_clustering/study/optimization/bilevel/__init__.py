"""Bi-level scenarios: sub-scenarios under a system optimiser."""
