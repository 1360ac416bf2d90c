"""Moves a connected paho client's bytes, and brings its messages to the event loop."""

import asyncio
import os
import ssl
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypeAlias

from paho.mqtt.client import Client, MQTTMessage

from hygra.sensors.mqtt.payload import MAX_PAYLOAD

Deliver: TypeAlias = Callable[[MQTTMessage], None]

SELECTABLE = os.name == "posix"
"""Whether the event loop can watch a socket. Windows' cannot, and a thread costs more for each message."""
MAX_WAITING = 100
"""With this many messages unread, the thread stops reading."""


def pumping(client: Client, deliver: Deliver) -> AbstractAsyncContextManager[None]:
    """Disconnects at the end."""
    return (_on_the_loop if SELECTABLE else _in_a_thread)(client, deliver)


@asynccontextmanager
async def _on_the_loop(client: Client, deliver: Deliver) -> AsyncIterator[None]:
    loop, connection = asyncio.get_running_loop(), client.socket()
    assert connection
    descriptor = connection.fileno()

    def read() -> None:
        client.loop_read()
        if client.want_write():
            client.loop_write()
        if isinstance(connection, ssl.SSLSocket) and client.socket() and connection.pending():
            loop.call_soon(read)  # bytes already decrypted do not make the socket readable

    async def keep_alive() -> None:
        while client.socket():
            client.loop_write()
            client.loop_misc()
            await asyncio.sleep(1)

    def on_message(_client: Any, _data: Any, message: MQTTMessage) -> None:
        loop.call_soon(deliver, message)

    def on_close(*_: Any) -> None:
        loop.remove_reader(descriptor)

    client.on_message, client.on_socket_close = on_message, on_close
    loop.add_reader(descriptor, read)
    beat = asyncio.create_task(keep_alive())
    try:
        yield
    finally:
        beat.cancel()
        client.disconnect()
        if client.socket():  # the goodbye could not be sent
            client.on_socket_close = None
            loop.remove_reader(descriptor)
            connection.close()


@asynccontextmanager
async def _in_a_thread(client: Client, deliver: Deliver) -> AsyncIterator[None]:
    loop, room = asyncio.get_running_loop(), threading.Semaphore(MAX_WAITING)

    def arrive(message: MQTTMessage) -> None:
        room.release()
        deliver(message)

    def on_message(_client: Any, _data: Any, message: MQTTMessage) -> None:
        message.payload = message.payload[: MAX_PAYLOAD + 1]
        room.acquire()
        loop.call_soon_threadsafe(arrive, message)

    client.on_message = on_message
    client.loop_start()
    try:
        yield
    finally:
        client.disconnect()
        await asyncio.to_thread(client.loop_stop)
