"""Changing a control chart's limits."""

from pydantic import PositiveFloat

from hygra.actions.base import Label, LineAction
from hygra.engine import Engine
from hygra.errors import Refused
from hygra.line import Line
from hygra.records import Json, Outcome, User
from hygra.status import BAD_NOT_FOUND


class ChartAction(LineAction):
    signal: Label

    @property
    def subject(self) -> str:
        return f"{self.line}.{self.signal}"

    def find_charted(self, engine: Engine) -> Line:
        line = self.find_line(engine)
        if f"{self.signal}.Control" not in line.alarms:
            raise Refused(f"{self.subject!r} has no control chart", BAD_NOT_FOUND)
        return line


class RelearnLimits(ChartAction):
    """Has a chart learn new limits. The old ones stay in force until the new ones are accepted."""

    async def run(self, engine: Engine, user: User, out: Outcome) -> Json:
        self.find_charted(engine).relearn_limits(self.signal, engine.clock(), out)
        return {}


class AcceptLimits(ChartAction):
    """Puts in force the limits that a chart proposes, or those that `center` and `sigma` give."""

    center: float | None = None
    sigma: PositiveFloat | None = None

    async def run(self, engine: Engine, user: User, out: Outcome) -> Json:
        line = self.find_charted(engine)
        line.accept_limits(self.signal, engine.clock(), out, self.center, self.sigma)
        return {
            n.lower(): line.values[f"{self.signal}.Chart.{n}"].value for n in ("Center", "Lower", "Upper")
        }
