"""The actor through which workers reach the driver, which cannot be an actor itself.

Messages pass through it pickled, which spares it importing Ray Tune for a worker's handle.
"""

import asyncio
import contextlib
import itertools
from typing import Any

import ray
from ray import cloudpickle

MessageId = int


def ask(queue: Any, message: Any) -> Any:
    return ray.get(queue.ask.remote(cloudpickle.dumps(message)))


class MessageQueue:
    def __init__(self) -> None:
        self._ids = itertools.count()
        self._messages: list[tuple[MessageId, bytes]] = []
        self._replies: dict[MessageId, asyncio.Future[Any]] = {}
        self._arrived = asyncio.Event()

    async def ask(self, message: bytes) -> Any:
        """Leave a message, and wait for the driver's reply."""
        message_id = next(self._ids)
        self._replies[message_id] = reply = asyncio.get_running_loop().create_future()
        self._messages.append((message_id, message))
        self._arrived.set()
        return await reply

    async def exchange(
        self, replies: dict[MessageId, Any], wait: float
    ) -> list[tuple[MessageId, bytes]]:
        """Deliver the driver's replies, and hand over the messages that arrive within `wait`."""
        for message_id, reply in replies.items():
            self._replies.pop(message_id).set_result(reply)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await self._arrived.wait()
        self._arrived.clear()
        messages, self._messages = self._messages, []
        return messages
