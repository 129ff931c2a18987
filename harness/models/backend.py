"""Compilation and gradients on TensorFlow or JAX. No other model code depends on the backend."""

import os
from collections.abc import Callable
from typing import Any

import keras

# XLA defaults to 256-bit vectors. It reads this at its first compile; a user's own flag wins.
os.environ["XLA_FLAGS"] = f"--xla_cpu_prefer_vector_width=512 {os.environ.get('XLA_FLAGS', '')}"

if keras.backend.backend() == "jax":
    import jax

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        return jax.jit(function)

    def value_and_gradients(function: Callable[[Any], Any], weights: Any) -> tuple[Any, Any]:
        """The sum of the function's values is what is differentiated."""
        values, pull_back = jax.vjp(function, weights)
        return values, pull_back(jax.numpy.ones_like(values))[0]

    def has_accelerator() -> bool:
        return jax.default_backend() != "cpu"

elif keras.backend.backend() == "tensorflow":
    import tensorflow as tf

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.function(function, jit_compile=True, autograph=False)

    def value_and_gradients(function: Callable[[Any], Any], weights: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            values = function(weights)
        return values, tape.gradient(values, weights)

    def has_accelerator() -> bool:
        return bool(tf.config.get_visible_devices("GPU"))

else:
    raise ImportError(f"KERAS_BACKEND must be tensorflow or jax, not {keras.backend.backend()}")
