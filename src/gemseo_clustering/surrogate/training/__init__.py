"""The training of a mixture of experts; the fitted model imports none of it."""
