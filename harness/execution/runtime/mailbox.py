"""The actor through which workers reach the driver, which cannot be an actor itself."""

import asyncio
import contextlib
import itertools
from typing import Any

Ticket = int


class Mailbox:
    def __init__(self) -> None:
        self._tickets = itertools.count()
        self._letters: list[tuple[Ticket, Any]] = []
        self._replies: dict[Ticket, asyncio.Future[Any]] = {}
        self._arrived = asyncio.Event()

    async def ask(self, letter: Any) -> Any:
        """Leave a letter, and wait for the driver's reply."""
        ticket = next(self._tickets)
        self._replies[ticket] = reply = asyncio.get_running_loop().create_future()
        self._letters.append((ticket, letter))
        self._arrived.set()
        return await reply

    async def exchange(self, replies: dict[Ticket, Any], wait: float) -> list[tuple[Ticket, Any]]:
        """Deliver the driver's replies, and hand over the letters that arrive within `wait`."""
        for ticket, reply in replies.items():
            self._replies.pop(ticket).set_result(reply)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await self._arrived.wait()
        self._arrived.clear()
        letters, self._letters = self._letters, []
        return letters
