"""
Optimise on a surrogate despite failed runs
===========================================

A panel buckles in the worst of three modes, so its response has creases. Some runs of
the simulation crash, and some return nonsense. The surrogate finds the modes, sets the
bad runs aside, and gives the optimiser a smooth constraint with an error bar.
"""

import matplotlib.pyplot as plt
import numpy as np
from gemseo import create_design_space, create_scenario
from gemseo.datasets.io_dataset import IODataset
from gemseo.disciplines.linear_combination import LinearCombination
from gemseo.disciplines.surrogate import SurrogateDiscipline
from gemseo.mlearning import create_regression_model

from gemseo_clustering.plots import plot_predictions, plot_regimes


def simulate(height, skin):
    modes = 2.4 / skin**1.5, 2.6 / (height * skin**0.5), 0.55 * height * skin**0.5
    return np.max(modes, axis=0)


rng = np.random.default_rng(0)
height, skin = rng.uniform(1, 2, (2, 300))
buckling = simulate(height, skin)
buckling[:5] = np.nan
buckling[5:15] = rng.uniform(0, 4, 10)

dataset = IODataset()
dataset.add_input_variable("height", height)
dataset.add_input_variable("skin", skin)
dataset.add_output_variable("buckling", buckling)

model = create_regression_model("FuzzyMOERegressor", dataset)
model.learn()
print(f"{model.n_clusters} regimes; samples set aside: {model.rejected_samples}")

_, (left, right) = plt.subplots(1, 2, figsize=(12, 4.2), layout="constrained")
plot_regimes(model, axes=left)
plot_predictions(model, axes=right)
plt.show()

# %%
# The lightest panel lies on a crease, where two modes are critical at once.
space = create_design_space()
space.add_variable("height", lower_bound=1.05, upper_bound=1.95, value=1.9)
space.add_variable("skin", lower_bound=1.05, upper_bound=1.95, value=1.9)
mass = LinearCombination(["height", "skin"], "mass", {"height": 1, "skin": 3})
scenario = create_scenario(
    [SurrogateDiscipline(model), mass],
    "mass",
    space,
    formulation_name="DisciplinaryOpt",
)
scenario.add_constraint("buckling", "ineq", value=1.5)
scenario.execute(algo_name="SLSQP", max_iter=50)

optimum = scenario.optimization_result.x_opt
print(f"Height and skin: {optimum.round(3)}; true buckling: {simulate(*optimum):.4f}")
predicted, deviation = model.predict(optimum)[0], model.predict_std(optimum)[0, 0]
print(f"Predicted buckling: {predicted:.4f} ± {1.96 * deviation:.4f}")
