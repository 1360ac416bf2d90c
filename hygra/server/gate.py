"""Who gets in: trusted certificates, users with passwords, and anonymous clients if the plant says so."""

from hygra import status
from hygra.certificates import TrustList, thumbprint
from hygra.engine import Engine
from hygra.errors import HygraError, Refused
from hygra.records import PLANT, Json, User
from hygra.server.stack.wire import Code
from hygra.users import Users


class PlantGate:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._plant = engine, engine.plant
        self._users = Users(self._plant.server.data_dir)
        self._trusted = TrustList(self._plant.server.data_dir, self._plant.path)

    def admit(self, certificate: bytes) -> None:
        if cause := self._trusted.check(certificate):
            raise Refused(cause, Code.BadSecurityChecksFailed)

    async def log_in(self, credentials: tuple[str, str] | None, client: Json) -> User:
        details = {"via": "OPC UA", **client}
        if "certificate" in client:
            details["certificate"] = thumbprint(client["certificate"])
        user = await self._identify(*credentials, details) if credentials else self._anonymous()
        self._engine.audit(user.name, "login", PLANT, details | {"role": user.role})
        return user

    def _anonymous(self) -> User:
        if not self._plant.server.anonymous:
            cause = f"it gave no user name; to add a user: hygra user add {self._plant.path} NAME --role ROLE"
            raise Refused(cause, Code.BadIdentityTokenRejected)
        return User("anonymous", self._plant.server.anonymous)

    async def _identify(self, name: str, password: str, details: Json) -> User:
        if user := await self._users.authenticate(name, password, details["address"]):
            return user
        if self._find(name):
            self._engine.audit(name, "failed-login", PLANT, details)
            cause = f"the password of {name} is wrong; to set another"
        else:  # an unknown name may be a password typed in the wrong box, so it is not kept
            name, cause = "NAME", "its user name is not known; to add a user"
        remedy = f"hygra user add {self._plant.path} {name} --role ROLE"
        raise Refused(f"{cause}: {remedy}", status.BAD_USER_ACCESS_DENIED)

    def confirm(self, user: User) -> User:
        if known := self._find(user.name):
            return known
        raise Refused(f"{user.name} is no longer a user", status.BAD_USER_ACCESS_DENIED)

    def _find(self, name: str) -> User | None:
        try:
            return self._users.get(name)
        except HygraError as error:
            raise Refused(str(error), status.BAD_USER_ACCESS_DENIED) from error
