"""The only lines that know whether Keras runs on TensorFlow or on JAX."""

import os
from collections.abc import Callable
from typing import Any

import keras

# XLA stops at 256-bit vectors unless told. It reads this at its first compile, and the last wins.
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
