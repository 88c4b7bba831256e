"""A mixture-of-experts surrogate with a smooth gate."""
