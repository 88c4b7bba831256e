"""
Say what the clusters are
=========================

A wing's drag and peak pressure have three regimes. The model finds them in the outputs,
whatever their units, and the inputs say where each regime lies.
"""

import matplotlib.pyplot as plt
import numpy as np

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_parallel_coordinates

rng = np.random.default_rng(0)
mach, incidence, altitude = rng.uniform([0.3, 0, 0], [0.95, 15, 11_000], (600, 3)).T
is_stalled, has_shock = incidence > 9, mach > 0.78
data = {
    "mach": mach,
    "incidence": incidence,
    "altitude": altitude,
    "drag": rng.normal(np.select([is_stalled, has_shock], [0.09, 0.05], 0.02), 0.003),
    "pressure": rng.normal(np.where(has_shock & ~is_stalled, 1.3e5, 1e5), 2e3),
}

model = create_clustering(
    "PCM", data, n_clusters="auto", var_names=["drag", "pressure"]
)
model.learn()
print(model.describe(["mach", "incidence", "altitude"]))

# %%
# Each sample is a line across the variables.
_, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
plot_parallel_coordinates(model, list(data), axes=axes)
plt.show()
