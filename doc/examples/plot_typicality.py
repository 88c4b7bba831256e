"""
Membership or typicality
========================

Memberships sum to 1, so they tell which cluster is nearest, however far it is.
Typicalities fall to 0 away from the data, so they tell whether a point belongs at all.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_map

points, _ = make_blobs(
    300, centers=[[0, 0], [8, 1], [3, 7]], cluster_std=[1.3, 0.9, 0.6], random_state=0
)
model = create_clustering("PCM", points, n_clusters=3, fuzzifier=2)
model.learn()

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
plot_map(model, degree="membership", axes=left)
plot_map(model, degree="typicality", axes=right)
plt.show()

# %%
# This point is far from every sample, and only its typicalities say so.
far_point = [-8.0, -6.0]
print("Memberships: ", model.predict_proba(far_point, hard=False).round(2))
print("Typicalities:", model.predict_typicality(far_point).round(2))
