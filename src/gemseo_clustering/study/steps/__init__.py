"""The steps of a study: sampling, clustering, surrogates and optimisation."""
