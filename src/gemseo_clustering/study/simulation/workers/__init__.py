"""Processes that run simulations, so that a solver may crash or hang without harm.

Nothing here imports GEMSEO at its top: a worker starts while the study is checked.
"""
