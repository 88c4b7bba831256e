"""Optimising disciplines and surrogates, and refining the result on the true model."""
