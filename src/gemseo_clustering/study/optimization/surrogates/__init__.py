"""The surrogates of a scenario: their refits, and the model that they form."""
