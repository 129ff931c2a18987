"""The actor through which workers reach the driver, which cannot be an actor itself.

Letters pass through it pickled, which spares it importing Ray Tune for a worker's handle.
"""

import asyncio
import contextlib
import itertools
from typing import Any

import ray
from ray import cloudpickle

Ticket = int


def ask(mailbox: Any, letter: Any) -> Any:
    return ray.get(mailbox.ask.remote(cloudpickle.dumps(letter)))


class Mailbox:
    def __init__(self) -> None:
        self._tickets = itertools.count()
        self._letters: list[tuple[Ticket, bytes]] = []
        self._replies: dict[Ticket, asyncio.Future[Any]] = {}
        self._arrived = asyncio.Event()

    async def ask(self, letter: bytes) -> Any:
        """Leave a letter, and wait for the driver's reply."""
        ticket = next(self._tickets)
        self._replies[ticket] = reply = asyncio.get_running_loop().create_future()
        self._letters.append((ticket, letter))
        self._arrived.set()
        return await reply

    async def exchange(self, replies: dict[Ticket, Any], wait: float) -> list[tuple[Ticket, bytes]]:
        """Deliver the driver's replies, and hand over the letters that arrive within `wait`."""
        for ticket, reply in replies.items():
            self._replies.pop(ticket).set_result(reply)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await self._arrived.wait()
        self._arrived.clear()
        letters, self._letters = self._letters, []
        return letters
