"""
Cluster long bands
==================

FCM looks for round clusters, so it cuts across long ones. Gustafson-Kessel learns the
shape of each cluster.
"""

import matplotlib.pyplot as plt
import numpy as np

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_clusters

rng = np.random.default_rng(0)
load = rng.uniform(0, 20, 600)
deflection = 0.3 * load + rng.choice([0, 2, 4], 600) + rng.normal(0, 0.2, 600)
data = {"load": load, "deflection": deflection}

_, all_axes = plt.subplots(2, figsize=(7, 7), layout="constrained")
for name, axes in zip(["FCM", "GustafsonKessel"], all_axes, strict=True):
    model = create_clustering(name, data, n_clusters=3)
    model.learn()
    plot_clusters(model, axes=axes)
plt.show()
