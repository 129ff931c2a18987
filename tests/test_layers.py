import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops

from harness.models import MonoDense, Network
from harness.models.monotone import ACTIVATIONS, unit_kinds


def call(model, x):
    return ops.convert_to_numpy(model(np.asarray(x, "float32")))


def randomize(model, generator, scale):
    model.set_weights([generator.normal(0, scale, weight.shape) for weight in model.weights])


@pytest.mark.parametrize(("units", "counts"), [(16, [7, 7, 2]), (4, [2, 2, 0]), (1, [0, 0, 1])])
def test_units_split_seven_seven_two(units, counts):
    assert [(unit_kinds(units) == kind).sum() for kind in (1, -1, 2)] == counts


def test_each_kind_of_unit_follows_its_formula():
    def r(x):
        return np.where(x > 0, x, np.expm1(x))

    layer, x = MonoDense(16, "elu"), np.linspace(-4, 4, 33)
    layer.build((None, 1))
    layer.set_weights([-np.ones((1, 16)), np.zeros(16)])
    saturated = np.where(x <= 0, r(x + 1) - r(1), r(1) - r(1 - x))
    expected = np.stack([r(x)] * 7 + [-r(-x)] * 7 + [saturated] * 2, axis=1)
    assert np.allclose(call(layer, x[:, None]), expected, atol=1e-6)


def test_the_indicator_sets_each_weights_sign():
    layer = MonoDense(1, monotonicity=[1, -1, 0])
    layer.build((None, 3))
    layer.set_weights([np.array([[-2], [3], [-5]]), np.zeros(1)])
    assert call(layer, np.eye(3))[:, 0].tolist() == [2, -3, -5]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    network=st.builds(
        Network,
        monotonicity=st.lists(st.sampled_from([-1, 0, 1]), max_size=4).map(lambda m: (1, -1, *m)),
        units=st.integers(1, 20),
        n_layers=st.integers(1, 3),
        activation=st.sampled_from(list(ACTIVATIONS)),
        kind=st.sampled_from(["type1", "type2"]),
        classifier=st.booleans(),
    ),
    scale=st.sampled_from([0.1, 1, 10]),
    seed=st.integers(0, 2**32),
)
def test_networks_are_monotone_for_any_weights(network, scale, seed):
    generator, model = np.random.default_rng(seed), network.keras_model()
    randomize(model, generator, scale)
    x = generator.normal(0, 2, (200, len(network.monotonicity)))
    moves = generator.exponential(1, x.shape) * generator.integers(0, 2, x.shape)
    before, after = call(model, x), call(model, x + moves * network.monotonicity)
    assert (after >= before - 1e-5 * np.abs(before).max()).all()


@pytest.mark.parametrize(("convexity", "sign"), [("convex", 1), ("concave", -1)])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_convex_and_concave_stacks(convexity, sign, activation):
    generator = np.random.default_rng(0)
    layers = [MonoDense(8, activation, indicator, convexity) for indicator in ([0, 1, -1], 1)]
    model = keras.Sequential([keras.Input((3,)), *layers, MonoDense(1)])
    randomize(model, generator, 1)
    a, b = generator.normal(0, 2, (2, 500, 3))
    bulge = sign * ((call(model, a) + call(model, b)) / 2 - call(model, (a + b) / 2))
    assert bulge.min() > -1e-4
    assert bulge.max() > 0.1


def test_a_saved_model_loads_the_same(tmp_path):
    model = Network((1, 0, -1), 9).keras_model()
    model.add(MonoDense(3, "relu", -1, "concave"))
    generator = np.random.default_rng(0)
    randomize(model, generator, 1)
    model.save(tmp_path / "model.keras")
    x = generator.normal(size=(20, 3))
    assert np.array_equal(
        call(keras.saving.load_model(tmp_path / "model.keras"), x), call(model, x)
    )


@pytest.mark.parametrize(
    ("features", "units", "parameters"),
    [(276, 4, 1665), (7, 21, 848), (13, 22, 1605), (28, 8, 577)],
)
def test_parameter_counts_are_the_published_ones(features, units, parameters):
    network = Network((1,) * features, units)
    assert network.parameters == network.keras_model().count_params() == parameters


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "gelu"}, "unknown convex, increasing activation 'gelu'"),
        ({"monotonicity": 2}, "monotonicity must be"),
        ({"monotonicity": [1, 1]}, "monotonicity has 2 values, not 3"),
        ({"convexity": "flat"}, "unknown convexity"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        MonoDense(4, **options).build((None, 3))
