"""The same work, written carefully without harness's execution.

Peers take their data and configurations from harness so that both sides do equal work, and start
Ray through `harness.session`, which is quicker than `ray.init` and stays on loopback.
"""
