"""Logging in, over OPC UA or in the console."""

from hygra.engine import Engine
from hygra.records import PLANT, Json, User


async def log_in(engine: Engine, name: str, password: str, client: Json) -> User | None:
    """`client` says where the login comes from, with its `address`."""
    user = await engine.users.authenticate(name, password, client["address"])
    if user:
        engine.audit(name, "login", PLANT, client | {"role": user.role})
    elif engine.users.get(name):  # an unknown name may be a password typed in the wrong box
        engine.audit(name, "failed-login", PLANT, client)
    return user
