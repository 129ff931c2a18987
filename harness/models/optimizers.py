"""Optimisers as pure functions of one weight array, with a learning rate per member."""

from keras import ops

from harness.models.monotone import Tensor

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7


def adamw(
    state: tuple[Tensor, Tensor, Tensor],
    gradient: Tensor,
    step: Tensor,
    learning_rate: Tensor,
    weight_decay: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of `keras.optimizers.AdamW` on (weights, momentum, velocity). `step` starts at 1."""
    weights, momentum, velocity = state
    momentum += (gradient - momentum) * (1 - BETA_1)
    velocity += (gradient * gradient - velocity) * (1 - BETA_2)
    size = learning_rate * ops.sqrt(1 - BETA_2**step) / (1 - BETA_1**step)
    weights -= weights * (weight_decay * learning_rate)
    return weights - momentum * size / (ops.sqrt(velocity) + EPSILON), momentum, velocity
