"""Optimisers as pure functions of one weight array, with a learning rate for each trial."""

from keras import ops

from harness.models.monotone import Tensor

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
GROWTH, SHRINKAGE, STEP_RANGE = 1.2, 0.5, (1e-6, 50.0)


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


def rprop(
    state: tuple[Tensor, Tensor, Tensor],
    gradient: Tensor,
    step: Tensor,
    learning_rate: Tensor,
    weight_decay: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of iRprop- (Igel and Hüsken 2000) on (weights, last gradient, step sizes).

    It needs the gradient of all rows. Steps start at `learning_rate`; `weight_decay` is L2.
    """
    weights, last, sizes = state
    gradient += weight_decay * weights
    agreement = ops.sign(gradient) * ops.sign(last)
    factor = ops.where(agreement > 0, GROWTH, ops.where(agreement < 0, SHRINKAGE, 1.0))
    sizes = ops.clip(ops.where(step > 1, sizes, learning_rate) * factor, *STEP_RANGE)
    gradient = ops.where(agreement < 0, 0.0, gradient)
    return weights - ops.sign(gradient) * sizes, gradient, sizes


OPTIMIZERS = {"adamw": adamw, "rprop": rprop}
