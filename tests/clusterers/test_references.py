"""Converged results of R's ppclust, fclust and e1071, and of prosemble."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from tests.samples import learn

# The set of Pal, Pal, Keller and Bezdek (2005).
# fmt: off
X12 = np.array([
    [-5, 0], [-3.34, 1.67], [-3.34, 0], [-3.34, -1.67], [-1.67, 0], [1.67, 0],
    [3.34, 1.67], [3.34, 0], [3.34, -1.67], [5, 0], [0, 0], [0, 10],
])
# fmt: on
IRIS = load_iris().data
WEIGHTED_IRIS = np.column_stack([IRIS, np.tile([1, 2, 3], 50)])
CLASSIC = {"init_method": "fcm", "max_drift": None}
CASES = {
    "ppclust-FCM-x12": (
        "FCM",
        X12,
        {},
        {
            "centroids": [[-2.985371202, 0.543527661], [2.985371202, 0.543527661]],
            "objective": 78.2072063704652,
        },
    ),
    "ppclust-PCM-x12": (
        "PCM",
        X12,
        CLASSIC,
        {
            "centroids": [[-2.1463948631, 0.0189244515], [2.1463948631, 0.0189244515]],
            "objective": 104.125627534185,
            "gamma": [7.88140354920067, 7.88140354920067],
            "first_typicalities": [
                0.49182466,
                0.65502885,
                0.84687495,
                0.64821836,
                0.97196717,
                0.35111743,
                0.19360831,
                0.20750206,
                0.19300893,
                0.13369024,
                0.63107911,
                0.07030045,
            ],
        },
    ),
    "ppclust-PFCM-x12": (
        "PFCM",
        X12,
        CLASSIC | {"typicality_fuzzifier": 2},
        {
            "centroids": [[-2.8386105353, 0.364817173], [2.8386105353, 0.364817173]],
            "objective": 184.220849267242,
            "gamma": [7.88140354920067, 7.88140354920067],
            "first_typicalities": [
                0.62126294,
                0.80125716,
                0.95348557,
                0.64215973,
                0.84022187,
                0.27808149,
                0.16502055,
                0.17063111,
                0.1570091,
                0.11346955,
                0.49037476,
                0.07245545,
            ],
        },
    ),
    "fclust-FCM-iris": (
        "FCM",
        IRIS,
        {},
        {
            "centroids": [
                [5.0039659606, 3.4140888588, 1.4828155326, 0.2535463175],
                [5.8889323606, 2.7610693632, 4.3639516431, 1.3973150407],
                [6.7750112238, 3.052382271, 5.6467817819, 2.0535466585],
            ],
            "objective": 60.5057106294886,
        },
    ),
    "e1071-FCM-iris": (
        "FCM",
        WEIGHTED_IRIS,
        {"weight_name": "x_4"},
        {
            "centroids": [
                [4.9889319111, 3.4010679733, 1.4813609793, 0.2590696718],
                [5.8954415794, 2.7432800913, 4.3476948089, 1.3891708982],
                [6.7365610226, 3.0527458888, 5.624196336, 2.02189909],
            ]
        },
    ),
    "ppclust-PCM-iris": (
        "PCM",
        IRIS,
        CLASSIC,
        {
            "centroids": [
                [5.002621848, 3.3980964472, 1.4847917694, 0.247275262],
                [6.1723029104, 2.8779811511, 4.7630668018, 1.6077433665],
                [6.1728818932, 2.879010315, 4.7635156835, 1.6065563786],
            ],
            "objective": 170.26772734254,
            "gamma": [0.342700587296169, 0.689426968889422, 0.582435711520331],
        },
    ),
    "prosemble-PCM-iris": (
        "PCM",
        IRIS,
        CLASSIC | {"update_gamma": True},
        {
            "centroids": [
                [5.0469678063, 3.4384505595, 1.46089559, 0.2374526616],
                [6.1730702464, 2.8806370955, 4.7633468959, 1.6047148732],
                [6.1730702464, 2.8806370955, 4.7633468959, 1.6047148732],
            ],
            "objective": 111.32009285388746,
            "gamma": [0.07837991492851629, 0.46144560764749837, 0.4614456076474992],
        },
    ),
    "ppclust-PFCM-iris": (
        "PFCM",
        IRIS,
        CLASSIC | {"typicality_fuzzifier": 2},
        {
            "centroids": [
                [5.0046322563, 3.4101885881, 1.4842588562, 0.2520773059],
                [5.9218923917, 2.7888649626, 4.3969305085, 1.4071926382],
                [6.6236842665, 3.0148130064, 5.4624641256, 1.9919289366],
            ],
            "objective": 238.017083113632,
            "gamma": [0.342700587296169, 0.582435711520331, 0.689426968889422],
        },
    ),
    "fclust-GustafsonKessel-iris": (
        "GustafsonKessel",
        IRIS,
        {},
        {
            "centroids": [
                [5.0141177662, 3.4379398166, 1.4654003409, 0.2440711899],
                [6.1279322784, 2.8018959246, 4.5101899878, 1.4020499173],
                [6.3979347525, 2.9751652459, 5.3048894772, 2.0147087904],
            ],
            "objective": 31.5266810464967,
        },
    ),
    "fclust-NoiseFCM-iris": (
        "NoiseFCM",
        IRIS,
        {"noise_distance": 2},
        {
            "centroids": [
                [5.0004052808, 3.4117214738, 1.480521736, 0.2503776586],
                [5.8859056178, 2.7702535631, 4.3482963894, 1.3822183759],
                [6.6773390368, 3.0353606721, 5.5460740638, 2.0404742547],
            ],
            "objective": 51.1505069493338,
        },
    ),
}


@pytest.mark.parametrize("backend", ["numpy", "jax"])
@pytest.mark.parametrize("case", CASES)
def test_results_match_independent_implementations(case, backend):
    name, data, settings, expected = CASES[case]
    n_clusters = len(expected["centroids"])
    model = learn(
        name,
        data,
        n_clusters=n_clusters,
        fuzzifier=2,
        epsilon=1e-9,
        backend=backend,
        **settings,
    )
    order = np.argsort(model.centroids[:, 0])
    assert model.converged
    assert model.backend == backend
    assert_allclose(model.centroids[order], expected["centroids"], rtol=0, atol=1e-5)
    if "objective" in expected:
        assert model.objective == pytest.approx(expected["objective"], rel=1e-6)
    if "gamma" in expected:
        assert_allclose(model.gamma[order], expected["gamma"], rtol=1e-5)
    if "first_typicalities" in expected:
        assert_allclose(
            model.typicalities[:, order[0]], expected["first_typicalities"], atol=1e-6
        )
