"""Monotonic networks in Keras 3, and a fast way to train many of them.

Importing this loads Keras and its backend. Import it inside a trainable, and only workers pay.
"""

from harness.models.layers import FeatureBranches, MonoDense
from harness.models.network import Network
from harness.models.pack import NetworkPack, train_networks

__all__ = ["FeatureBranches", "MonoDense", "Network", "NetworkPack", "train_networks"]
