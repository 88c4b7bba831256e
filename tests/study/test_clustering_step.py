import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score


@pytest.mark.parametrize(
    ("name", "settings", "is_scaled"),
    [
        ("PCM", "", True),
        ("PCM", "scaling: auto", True),
        ("PCM", "scaling: none", False),
        ("PCM", "transformer: {}", False),
        ("PCM", "transformer: {}, scaling: robust", True),
        ("PCM", "transformer: StandardScaler", True),
        ("GaussianMixture", "transformer: [StandardScaler, {}]", True),
    ],
)
def test_a_study_scales_unless_told_not_to(
    command, write, blobs, tmp_path, name, settings, is_scaled
):
    pd.read_csv(blobs)[:-1].to_csv(blobs, index=False)
    study = write(
        "study.yaml",
        f"""
        version: 1
        samples: {{table: blobs.csv}}
        clustering: {{name: {name}, settings: {{n_clusters: 3, {settings}}}}}
        """,
    )
    status, printed = command("run", study, "-o", tmp_path / "out")
    assert status == 0, printed
    labels = pd.read_csv(tmp_path / "out/labels.csv")
    assert (adjusted_rand_score(labels.group, labels.cluster) == 1) == is_scaled
