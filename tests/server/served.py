"""A server in the tests' own event loop. A module shares one, and each test takes a line of its own."""

import asyncio
import itertools
from contextlib import asynccontextmanager

from hygra.config import load_plant
from hygra.engine import Engine
from hygra.server import OpcServer
from tests.plants import model_file
from tests.server.wire_client import WireClient
from tests.support import free_port

OPEN = 'security = "none"\nanonymous = "operator"'
LINE = """
[[line]]
name = "Line{number}"
[[line.input]]
name = "Moisture"
unit = "%"
range = [0, 30]
[[line.input]]
name = "Spectrum"
range = [0, 10]
points = 700
[[line.soft_sensor]]
name = "Aw"
model = "aw.model"
spec = {{ high = 0.65 }}
"""


class Served:
    def __init__(self, engine, server):
        self.engine, self.server, self.url = engine, server, engine.plant.server.endpoint
        self.clients = []
        self._numbers = itertools.count(1)

    def new_line(self):
        return f"Line{next(self._numbers)}"

    async def connect(self, *, session=True, **options):
        self.clients.append(client := await WireClient().connect(self.url, **options))
        if session:
            await client.create_session()
            await client.activate()
        return client

    async def audit(self, **which):
        await self.engine.committed()
        return self.engine.history.audit(**which)


@asynccontextmanager
async def serving(folder, settings=OPEN):
    (folder / "aw.model").write_bytes(model_file())
    server = f'[server]\nendpoint = "opc.tcp://127.0.0.1:{free_port()}"\n{settings}\n'
    (folder / "plant.toml").write_text(server + "".join(LINE.format(number=n) for n in range(1, 31)))
    with Engine(load_plant(folder / "plant.toml")) as engine:
        async with OpcServer(engine) as opc:
            served = Served(engine, opc)
            yield served
            for client in served.clients:
                client.close()
        await asyncio.sleep(0)
