"""Saying what a line makes, and signing off what it made."""

import asyncio

from hygra.actions.base import Comment, Label, LineAction
from hygra.engine import Engine
from hygra.errors import Refused
from hygra.records import CONTEXT, Json, Outcome, Reading, User
from hygra.status import BAD_INVALID_STATE, BAD_NOT_FOUND


class SetContext(LineAction):
    """Sets a line's product, lot or running state, where no source feeds it."""

    needs = "operator"

    product: Label | None = None
    lot: Label | None = None
    running: bool | None = None

    async def run(self, engine: Engine, user: User, out: Outcome) -> Json:
        line, now = self.find_line(engine), engine.clock()
        sources = (line.config.product_source, line.config.lot_source, line.config.running_source)
        readings = []
        for name, value, source in zip(CONTEXT, (self.product, self.lot, self.running), sources, strict=True):
            if value is not None:
                if source and source.type != "client":
                    raise Refused(f"{self.line}.{name} is fed by its {source.type} source", BAD_INVALID_STATE)
                readings.append(Reading(self.line, name, now, value))
        line.process(readings, now, out)
        return {"changed": [change.name for change in out.changes if change.name in CONTEXT]}

    def details(self, result: Json) -> Json | None:
        return super().details({}) if result["changed"] else None


class SignOffLot(LineAction):
    """Records that a reviewer has checked a finished lot's record."""

    lot: Label
    comment: Comment = ""

    @property
    def subject(self) -> str:
        return f"{self.line}.Lot"

    async def run(self, engine: Engine, user: User, out: Outcome) -> Json:
        self.find_line(engine)
        await engine.committed()
        runs = await asyncio.to_thread(engine.history.lots, self.line, self.lot, 10_000)
        runs = [run for run in runs if run.lot == self.lot]
        if not runs:
            raise Refused(f"{self.line} has made no lot {self.lot!r}", BAD_NOT_FOUND)
        if any(run.end is None for run in runs):
            raise Refused(f"{self.line} is still making lot {self.lot!r}", BAD_INVALID_STATE)
        return {}
