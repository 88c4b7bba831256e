"""
Find the regimes of a discipline despite failed runs
====================================================

A discipline has two regimes, and now and then returns nonsense. The failed runs drag
a centroid of k-means off its regime; PCM ignores them, and flags them.
"""

import matplotlib.pyplot as plt
import numpy as np
from gemseo import create_design_space, create_discipline, sample_disciplines

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_clusters

rng = np.random.default_rng(0)


def compute_lift(angle):
    lift = 1 + 0.02 * angle if angle < 12 else 0.6 - 0.01 * angle
    lift += rng.normal(0, 0.03)
    if rng.random() < 0.05:  # The solver diverges.
        lift = rng.uniform(2, 4)
    return lift


space = create_design_space()
space.add_variable("angle", lower_bound=0, upper_bound=24)
discipline = create_discipline("AutoPyDiscipline", py_func=compute_lift)
dataset = sample_disciplines(
    [discipline], space, "lift", algo_name="LHS", n_samples=300
)

# %%
# The angle's range is over ten times the lift's, so both models scale the variables.
_, all_axes = plt.subplots(2, figsize=(7, 7), layout="constrained")
for name, axes in zip(["KMeans", "PCM"], all_axes, strict=True):
    model = create_clustering(name, dataset, n_clusters=2)
    model.learn()
    plot_clusters(model, axes=axes)
plt.show()

# %%
# These are the runs to look into.
print(dataset[model.outliers])
