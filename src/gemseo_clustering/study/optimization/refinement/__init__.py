"""The loop that spends true simulations on the optimum of the surrogates."""
