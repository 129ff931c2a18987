"""Lets the code that calls a run learn that it has started, before the call returns."""

from collections.abc import Callable
from contextvars import ContextVar

# Called when a new or resumed run has passed its checks and its folder can be read.
on_run_started: ContextVar[Callable[[], None]] = ContextVar("on_run_started", default=lambda: None)
