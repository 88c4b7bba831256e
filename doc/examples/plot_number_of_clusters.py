"""
Choose the number of clusters
=============================

With ``n_clusters="auto"``, a model scores each count and keeps the best.
"""

import matplotlib.pyplot as plt
from gemseo.mlearning.core.selection import MLAlgoSelection
from sklearn.datasets import make_blobs

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_clusters, plot_scores

points, _ = make_blobs(600, n_features=4, centers=6, random_state=2)
model = create_clustering("FCM", points, n_clusters="auto")
model.learn()

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
plot_scores(model, axes=left)
plot_clusters(model, axes=right)
plt.show()

# %%
# For a second opinion, let GEMSEO cross-validate the fuzzy silhouette.
selection = MLAlgoSelection(model.learning_set, "FuzzySilhouetteLoss", "KFOLDS")
selection.add_candidate("FCM", n_clusters=range(2, 10))
print(selection.select().n_clusters)
