"""Real servers on loopback, for the sources to talk to."""

import socket
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager

from pymodbus import FramerType
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.support import program


@asynccontextmanager
async def modbus_server(port, devices, framer=FramerType.SOCKET, **options):
    """`devices` gives each device number its registers from address 0."""
    server = ModbusTcpServer(sim_devices(devices), address=("127.0.0.1", port), framer=framer, **options)
    await server.serve_forever(background=True)
    try:
        yield server
    finally:
        await server.shutdown()


def sim_devices(devices):
    return [
        SimDevice(n, [SimData(0, values=words, datatype=DataType.REGISTERS)]) for n, words in devices.items()
    ]


@contextmanager
def mosquitto(folder, port, settings="allow_anonymous true"):
    config = folder / "mosquitto.conf"
    # Started by root, it would otherwise become a user who cannot read the folder.
    config.write_text(f"user root\nlistener {port} 127.0.0.1\n{settings}\n")
    with subprocess.Popen([program("mosquitto"), "-c", config], stderr=subprocess.DEVNULL) as broker:
        try:
            while True:
                assert broker.poll() is None, "mosquitto did not start"
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.02)
            yield broker
        finally:
            broker.kill()
