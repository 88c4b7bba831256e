import numpy as np
import pytest
from gemseo.algos.design_space import DesignSpace
from gemseo.datasets.dataset import Dataset
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_clustering_model, create_regression_model
from gemseo.mlearning.clustering.quality.factory import ClustererQualityFactory
from gemseo.mlearning.core.calibration import MLAlgoCalibration
from gemseo.mlearning.core.selection import MLAlgoSelection
from sklearn.datasets import make_blobs

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import FitAnimation
from gemseo_clustering.quality.indices import compute_validity
from gemseo_clustering.quality.measures import (
    FukuyamaSugenoMeasure,
    FuzzySilhouetteLoss,
    PartitionCoefficientLoss,
    PartitionEntropyMeasure,
    XieBeniMeasure,
)

MEASURES = {
    FuzzySilhouetteLoss: lambda indices: 1 - indices.fuzzy_silhouette,
    XieBeniMeasure: lambda indices: indices.xie_beni,
    PartitionCoefficientLoss: lambda indices: 1 - indices.partition_coefficient,
    PartitionEntropyMeasure: lambda indices: indices.partition_entropy,
    FukuyamaSugenoMeasure: lambda indices: indices.fukuyama_sugeno,
}
each_measure = pytest.mark.parametrize("measure", MEASURES)
POINTS = make_blobs(90, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)[0]
SCALER = {"parameters": "MinMaxScaler"}


def learn(name="FCM", points=POINTS, samples=(), **settings):
    settings = {"n_clusters": 3} | settings
    model = create_clustering_model(name, Dataset.from_array(points), **settings)
    model.learn(samples)
    return model


@each_measure
def test_factory_finds_the_measure(measure):
    assert ClustererQualityFactory().get_class(measure.__name__) is measure


@each_measure
def test_learning_and_test_measures_are_the_index_made_a_loss(measure):
    model, expected = learn(), MEASURES[measure]
    others = POINTS[::2] + 0.5
    quality = measure(model)
    assert quality.compute_learning_measure() == pytest.approx(
        expected(compute_validity(model))
    )
    assert quality.compute_test_measure(Dataset.from_array(others)) == pytest.approx(
        expected(compute_validity(model, others))
    )


@pytest.mark.parametrize("name", ["FCM", "KMeans"])
@pytest.mark.parametrize("samples", [range(40), np.arange(40), list(range(40))])
def test_samples_train_an_untrained_model_and_are_scored(name, samples):
    dataset = Dataset.from_array(POINTS)
    dataset.index += 1
    model = create_clustering_model(name, dataset, n_clusters=3)
    value = XieBeniMeasure(model).compute_learning_measure(samples)
    assert value == pytest.approx(compute_validity(learn(name, POINTS[:40])).xie_beni)


def test_leave_one_out_scores_each_sample_by_the_model_that_did_not_see_it():
    points = POINTS[:15]
    memberships = [
        learn(points=np.delete(points, row, axis=0), transformer=SCALER).predict_proba(
            points[row], hard=False
        )
        for row in range(15)
    ]
    quality = PartitionCoefficientLoss(learn(transformer=SCALER))
    assert quality.compute_leave_one_out_measure(range(15)) == pytest.approx(
        1 - np.square(memberships).sum() / 15
    )


@each_measure
@pytest.mark.parametrize("name", ["PCM", "KMeans"])
def test_resampling_is_near_the_learning_measure_on_clear_clusters(measure, name):
    quality = measure(learn(name, fuzzifier=2) if name == "PCM" else learn(name))
    learning = pytest.approx(quality.compute_learning_measure(), rel=0.25)
    assert quality.compute_cross_validation_measure(n_folds=3) == learning
    assert quality.compute_bootstrap_measure(n_replicates=5) == learning


def test_seed_decides_the_folds():
    compute = XieBeniMeasure(learn()).compute_cross_validation_measure
    assert compute(2, seed=1) == compute(2, seed=1) != compute(2, seed=2)


@pytest.mark.parametrize("name", ["FCM", "KMeans"])
@pytest.mark.parametrize("fit_transformers", [False, True])
def test_assessing_a_model_does_not_change_it(name, fit_transformers):
    model = learn(name, samples=list(range(60)), transformer=SCALER)

    def observe():
        scaled = model.transformer["parameters"].transform(POINTS)
        probabilities = model.predict_proba(POINTS, hard=False)
        return scaled, probabilities, model.labels, model.learning_samples_indices

    before = [np.copy(array) for array in observe()]
    quality = XieBeniMeasure(model, fit_transformers=fit_transformers)
    quality.compute_cross_validation_measure(2, samples=range(30, 90))
    quality.compute_bootstrap_measure(2)
    np.testing.assert_equal([np.asarray(array) for array in observe()], before)
    assert model.resampling_results == {}


def test_resampling_does_not_call_the_callbacks_of_the_model(tmp_path):
    path = tmp_path / "fit.svg"
    model = learn(callbacks=[FitAnimation(path)])
    path.unlink()
    XieBeniMeasure(model).compute_cross_validation_measure(2)
    assert not path.exists()


def test_stored_results_hold_a_model_and_its_predictions_for_each_fold():
    model = learn()
    XieBeniMeasure(model).compute_cross_validation_measure(
        3, store_resampling_result=True
    )
    folds, models, labels = model.resampling_results["CrossValidation"]
    for split, fold_model, predicted in zip(folds.splits, models, labels, strict=True):
        assert list(fold_model.learning_samples_indices) == list(split.train)
        assert np.array_equal(predicted, fold_model.predict(POINTS[split.test]))


def test_samples_of_zero_weight_have_no_say_in_any_evaluation():
    def evaluate(strays):
        table = np.block([[POINTS, np.ones((90, 1))], [strays, np.zeros((9, 1))]])
        dataset = Dataset.from_array(table, ["x", "y", "w"])
        model = create_clustering("FCM", dataset, n_clusters=3, weight_name="w")
        quality = XieBeniMeasure(model)
        return [
            quality.compute_learning_measure(),
            quality.compute_test_measure(dataset),
            quality.compute_cross_validation_measure(3),
        ]

    assert evaluate(POINTS[:9] + 4) == pytest.approx(evaluate(POINTS[:9]), rel=1e-3)


@each_measure
@pytest.mark.parametrize(
    ("method", "options"), [("LEARN", {}), ("KFOLDS", {"n_folds": 3})]
)
def test_selection_ends_with_the_true_count(measure, method, options):
    selection = MLAlgoSelection(
        Dataset.from_array(POINTS), measure.__name__, method, **options
    )
    selection.add_candidate("FCM", n_clusters=[1])
    selection.add_candidate("FCM", n_clusters=[2, 3, 5])
    selection.add_candidate("KMeans", n_clusters=[1, 2])
    assert selection.select().n_clusters == 3


def test_a_mask_keeps_outliers_out_of_a_selection():
    model = learn("PCM", np.vstack([POINTS, [[1e4, 0]]]), n_clusters=5)
    selection = MLAlgoSelection(
        model.learning_set, FuzzySilhouetteLoss, samples=~model.outliers
    )
    selection.add_candidate("PCM", n_clusters=[2, 3, 4])
    assert selection.select().n_clusters == 3


@each_measure
def test_calibration_ends_with_the_true_count(measure):
    space = DesignSpace()
    space.add_variable("n_clusters", type_="integer", lower_bound=1, upper_bound=4)
    calibration = MLAlgoCalibration(
        "FCM", Dataset.from_array(POINTS), ["n_clusters"], space, measure
    )
    calibration.execute("DiagonalDOE", n_samples=4)
    assert calibration.optimal_algorithm.n_clusters == 3
    assert calibration.optimal_parameters["n_clusters"] == 3


@each_measure
def test_mixture_of_experts_ends_with_the_true_count(measure):
    dataset = IODataset()
    dataset.add_input_variable("x", POINTS[:, :1])
    dataset.add_output_variable("y", POINTS[:, 1:])
    model = create_regression_model("MOERegressor", dataset)
    model.set_clustering_measure(measure)
    model.add_clusterer_candidate("KMeans", n_clusters=[2])
    model.add_clusterer_candidate("FCM", n_clusters=[2, 3, 6])
    model.learn()
    assert model.n_clusters == 3


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("compute_cross_validation_measure", {"n_folds": 1}, "n_folds must be"),
        ("compute_cross_validation_measure", {"n_folds": 91}, "the 90 samples"),
        ("compute_bootstrap_measure", {"n_replicates": 0}, "n_replicates must be"),
        ("compute_learning_measure", {"samples": [90]}, "positions from 0 to 89"),
    ],
)
def test_bad_option_is_named(method, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(XieBeniMeasure(learn()), method)(**options)
