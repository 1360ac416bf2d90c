"""The [historian] table."""

from pydantic import PositiveFloat

from hygra.config.base import Secret, Section


class InfluxConfig(Section):
    url: str
    database: str
    username: str | None = None
    password: Secret | None = None
    token: Secret | None = None


class HistorianConfig(Section):
    influxdb: InfluxConfig | None = None
    keep_days: PositiveFloat | None = None
