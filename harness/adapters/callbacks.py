"""A function that calls back with its results, as a generator that yields them."""

from collections.abc import Callable, Generator
from typing import Any

from greenlet import getcurrent, greenlet


def as_steps(function: Callable[[Callable[[Any], None]], Any]) -> Generator[Any, None, Any]:
    """`function(report)` is paused in each `report`, in this same thread. What it returns is last.

    Closing the generator raises GreenletExit inside `report`, which unwinds the function.
    """
    caller = getcurrent()
    paused = greenlet(lambda: function(caller.switch))
    try:
        while True:
            result = paused.switch()
            if paused.dead:
                return result
            yield result
    finally:
        if paused:
            paused.throw()
