import numpy as np
import pytest
from sklearn import metrics as reference

from harness import metrics


def test_smape_counts_zero_over_zero_as_zero_and_averages_outputs():
    actual, forecast = [[0, 10], [1, 0]], [[0, 30], [1, 5]]
    assert metrics.smape(actual, forecast) == (0 + 0.5 + 0 + 1) / 4
    assert metrics.forecast_accuracy(actual, forecast) == 0.625


def test_the_log_accuracy_ratio_needs_positive_values():
    assert metrics.log_accuracy_ratio([1, 1], [np.e, np.e**3]) == pytest.approx(2)
    assert np.isnan(metrics.log_accuracy_ratio([0, 1], [1, 1]))


def test_a_column_does_not_broadcast_against_a_flat_array():
    assert metrics.rmse([1, 2, 3], [[1], [2], [3]]) == 0


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_metrics_agree_with_scikit_learn(classes):
    generator = np.random.default_rng(0)
    y = generator.integers(classes, size=300)
    counts = generator.integers(1, 5, (300, classes)) + 2 * np.eye(classes)[y]
    shares = counts / counts.sum(axis=1, keepdims=True)
    given = shares[:, 1] if classes == 2 else shares
    assert metrics.auc(y, given) == pytest.approx(
        reference.roc_auc_score(y, given, multi_class="ovr")
    )
    assert metrics.log_loss(y, given) == pytest.approx(reference.log_loss(y, given))
    assert metrics.accuracy(y, given) == reference.accuracy_score(y, shares.argmax(axis=1))
    balanced = reference.balanced_accuracy_score(y, shares.argmax(axis=1))
    assert metrics.balanced_accuracy(y, given) == pytest.approx(balanced)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "log_loss", "auc", "rmse"])
def test_a_nan_prediction_gives_nan(name):
    assert np.isnan(getattr(metrics, name)([0, 1, 1], [0.2, np.nan, 0.9]))
