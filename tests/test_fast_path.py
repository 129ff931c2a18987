"""The compiled, padded packs against plain Keras."""

from itertools import islice

import keras
import numpy as np
import pytest
from keras import ops

from harness import Config, Split
from harness.metrics import smape
from harness.models import Network, NetworkPack, stacked, train_networks
from harness.models.backend import value_and_gradients
from harness.models.dropout import dropout
from harness.models.loop import batch_losses
from harness.models.optimizers import rprop

MONOTONICITY = {0: 1, 1: -1, 3: 1, 4: -1}
BATCH_SIZE = 32
SETTINGS = {
    "units": 13,
    "n_layers": 2,
    "activation": "elu",
    "learning_rate": 0.01,
    "weight_decay": 0.2,
    "dropout": 0.0,
    "decay_rate": 0.8,
}
SHAPES = {
    "type2": {},
    "deep type1": {"network": "type1", "n_layers": 3, "activation": "softplus"},
    "shallow classifier": {"n_layers": 1, "units": 27, "activation": "leaky_relu"},
}


def make_split(classifier=False):
    """Three continuous features, then four binary: 0/1, 0/1, two other values, and a constant."""
    generator = np.random.default_rng(0)
    bits = generator.integers(0, 2, (110, 3)) * [1, 1, 3] - [0, 0, 1]
    x = np.c_[generator.normal(size=(110, 3)), bits, np.full(110, 0.5)].astype("float32")
    y = x[:, 0] - x[:, 1] + x[:, 2] * x[:, 3] + x[:, 5]
    y = (y > 0.5).astype("float32") if classifier else y
    return Split(x[:80], y[:80], x[80:], y[80:])


def make_pack(split, *changes, ids=None, **options):
    configs = [
        Config(SETTINGS | change, trial_id, seed=100 + trial_id)
        for trial_id, change in zip(ids or range(len(changes)), changes, strict=True)
    ]
    return NetworkPack(configs, split, monotonicity=MONOTONICITY, batch_size=BATCH_SIZE, **options)


def assert_all_close(ours, theirs, tolerance=2e-5):
    for first, second in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(first, ops.convert_to_numpy(second), atol=tolerance, rtol=1e-4)


@pytest.fixture(params=SHAPES)
def twins(request):
    """A pack of one, and a Keras model of MonoDense layers with the same initial weights."""
    classifier = "classifier" in request.param
    split = make_split(classifier)
    pack = make_pack(split, SHAPES[request.param], target="class" if classifier else "raw")
    model = pack.networks[0].keras_model()
    model.set_weights(pack.networks[0].initial_weights(100))
    optimizer = keras.optimizers.AdamW(SETTINGS["learning_rate"], SETTINGS["weight_decay"])
    model.compile(optimizer, "binary_crossentropy" if classifier else "mse")
    return split, pack, model


def test_outputs_and_weights_match_keras_through_nine_adamw_steps(twins):
    split, pack, model = twins
    assert pack.shape_groups[0].data.features.positions["binary"].tolist() == [3, 4, 5, 6]
    assert_all_close([pack.predict()[0][:, None]], [model(split.x_val)])
    for epoch in range(3):
        order = pack.order(epoch)
        pack.train()
        model.fit(split.x_train[order], split.y_train[order], BATCH_SIZE, shuffle=False, verbose=0)
        model.optimizer.learning_rate = model.optimizer.learning_rate * SETTINGS["decay_rate"]
    assert int(model.optimizer.iterations) == 9
    assert_all_close(pack.keras_model(0).get_weights(), model.get_weights())
    assert_all_close([pack.predict()[0][:, None]], [model(split.x_val)])

    continuous = np.random.default_rng(1).normal(size=(20, 7)).astype("float32")
    assert_all_close([pack.keras_model(0)(continuous)], [model(continuous)], tolerance=1e-4)


def test_gradients_match_keras(twins):
    split, pack, model = twins
    pack.train()  # so that the biases are not all zero
    model.set_weights(pack.keras_model(0).get_weights())
    [group], network, rows = pack.shape_groups, pack.networks[0], np.arange(20, dtype="int32")

    [(_, members)] = group.stacks

    def our_loss(weights):
        table = group.data.train
        return batch_losses(network, weights, members, group.constants, table, rows, 1)

    def keras_loss(weights):
        states = [variable.value for variable in model.non_trainable_variables]
        outputs, _ = model.stateless_call(weights, states, split.x_train[rows])
        return keras.losses.get(model.loss)(split.y_train[rows, None], outputs)

    _, padded = value_and_gradients(our_loss, members.weights)
    padded = {name: ops.convert_to_numpy(gradient)[0] for name, gradient in padded.items()}
    ours = stacked.to_keras_order(network, group.data.features, padded)
    weights = [ops.convert_to_tensor(array) for array in model.get_weights()]
    _, theirs = value_and_gradients(lambda w: ops.mean(keras_loss(w)), weights)
    assert all(np.abs(gradient).max() > 0 for gradient in ours)
    assert_all_close(ours, theirs)


@pytest.mark.parametrize("stack_size", [1, 2, 4])
def test_a_member_trains_the_same_alone_as_in_a_pack(stack_size):
    split, member = make_split(), {"units": 7, "dropout": 0.3}
    mates = [{"units": 30, "dropout": 0.5}, {"learning_rate": np.inf}, {"network": "type1"}]
    alone = make_pack(split, member, ids=[2])
    pack = make_pack(split, *mates[:2], member, mates[2], stack_size=stack_size)
    for survivors in ([0, 1, 2, 3], [0, 2], [2]):
        pack.keep(survivors)
        losses = pack.train()
        assert sorted(losses) == survivors
        assert losses[2] == pytest.approx(alone.train()[2], rel=1e-4)
        assert len(survivors) > 2 or len(pack.shape_groups[0].stacks) == -(
            -len(survivors) // stack_size
        )
    assert_all_close(pack.keras_model(2).get_weights(), alone.keras_model(2).get_weights())


@pytest.mark.parametrize(
    ("cells", "widths"), [(0, [64] * 4), (4 * 10**6, [8, 24, 32, 48]), (10**8, [7, 20, 28, 40])]
)
def test_a_larger_table_gets_less_padding(cells, widths):
    networks = [Network((1, 0), units) for units in (7, 17, 28, 33)]
    assert [shape.units for shape in stacked.padded_shapes(networks, cells)] == widths


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    rates, keys = ops.convert_to_tensor([0.0, 0.3, 0.3]), np.array([1, 2, 3], "uint32")
    kept = ops.convert_to_numpy(dropout(ops.ones((3, 64, 512)), rates, ops.convert_to_tensor(keys)))
    assert (kept == 0).mean(axis=(1, 2)) == pytest.approx([0, 0.3, 0.3], abs=0.01)
    assert kept.mean(axis=(1, 2)) == pytest.approx([1, 1, 1], abs=0.015)
    for first, second in [kept[1:], (kept[1, 1:], kept[1, :-1]), (kept[1].T[1:], kept[1].T[:-1])]:
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02


def test_a_standardized_target_comes_back_in_its_own_units():
    base = make_split()
    split = Split(base.x_train, base.y_train * 100 + 5000, base.x_val, base.y_val * 100 + 5000)
    pack = make_pack(split, {}, target="standard")
    pack.train()
    assert abs(pack.predict()[0].mean() - 5000) < 500
    assert_all_close([pack.predict()[0][:, None]], [pack.keras_model(0)(split.x_val)])


def test_a_multi_class_mlp_matches_keras():
    base = make_split()
    labels = np.digitize(base.y_train, [0, 1.5])
    split = Split(base.x_train, labels, base.x_val, None)
    config = Config(SETTINGS | {"activation": "tanh", "n_layers": 3, "decay_rate": 1})
    pack = NetworkPack([config], split, batch_size=BATCH_SIZE, target="class", classes=3)
    model = pack.keras_model(0)
    model.compile(keras.optimizers.AdamW(0.01, 0.2), "sparse_categorical_crossentropy")
    pack.train(epochs=2)
    for order in map(pack.order, range(2)):
        model.fit(split.x_train[order], labels[order], BATCH_SIZE, shuffle=False, verbose=0)
    assert_all_close([pack.predict()[0]], [model(split.x_val)])


def test_rprop_grows_its_step_while_the_sign_holds_and_halves_it_when_it_flips():
    state, positions = tuple(ops.zeros(1) for _ in range(3)), []
    for step, gradient in enumerate([5.0, 0.1, -3.0, -3.0], start=1):
        state = rprop(state, ops.ones(1) * gradient, ops.ones(1) * step, 1.0, 0.0)
        positions.append(float(state[0][0]))
    assert positions == pytest.approx([-1, -2.2, -2.2, -1.6])


def test_rprop_fits_several_counts_and_stops_at_the_desired_loss():
    base = make_split()
    counts = np.expm1(np.abs(base.x_train[:, :2]))
    split = Split(base.x_train, counts, base.x_train, counts)
    config = Config({"units": 16, "n_layers": 2, "activation": "tanh", "learning_rate": 0.01})
    config["optimizer"] = "rprop"
    options = {"batch_size": 8, "target": "log", "epochs_per_step": 100, "desired_loss": 0.01}
    steps = islice(train_networks([config], split, **options), 20)
    result = next(result for [result] in steps if result["done"])
    assert smape(counts, result["predictions"]) < 0.15
    assert_all_close([result["predictions"]], [result["model"]()(split.x_val)], tolerance=1e-4)
