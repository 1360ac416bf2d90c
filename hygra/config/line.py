"""A [[line]] table, with its inputs and soft sensors."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from hygra.config.base import Name, PlantPath, Range, Seconds, Section, Source, require_unique
from hygra.config.chart import ChartConfig
from hygra.config.retrain import RetrainConfig
from hygra.records import CONTEXT, Basis


class InputConfig(Section):
    name: Name
    description: str = ""
    unit: str = ""
    range: Range
    points: int | None = Field(default=None, ge=2, le=10_000)
    """The length of a spectrum."""
    basis: Basis | None = None
    stale_after_s: PositiveFloat = 60
    dead_time_s: Seconds = 0
    """How long product takes from this gauge to the sampling point."""
    source: Source = Source(type="client")
    chart: ChartConfig = ChartConfig()


class SpecConfig(Section):
    high: float | None = None
    low: float | None = None
    on_delay_s: Seconds = 0
    off_delay_s: Seconds = 0


class ProductConfig(Section):
    model: PlantPath | None = None
    spec: SpecConfig | None = None


class SoftSensorConfig(Section):
    name: Name
    description: str = ""
    unit: str = ""
    range: Range | None = None
    model: PlantPath | None = None
    inputs: list[Name] | None = None
    """The inputs that retraining uses. Default: those of the model in service, or else all."""
    trigger: Name | None = None
    spec: SpecConfig | None = None
    chart: ChartConfig = ChartConfig()
    retrain: RetrainConfig = RetrainConfig()
    lab_source: Source | None = None
    product: dict[str, ProductConfig] = {}

    @property
    def products(self) -> list[str]:
        """The declared products, or the one nameless product that stands for whatever is made."""
        return list(self.product) or [""]

    def model_for(self, product: str) -> PlantPath | None:
        return self.product.get(product, ProductConfig()).model or self.model

    def spec_for(self, product: str) -> SpecConfig | None:
        return self.product.get(product, ProductConfig()).spec or self.spec


class LineConfig(Section):
    name: Name
    description: str = ""
    purge_s: Seconds = 0
    product_source: Source | None = None
    lot_source: Source | None = None
    running_source: Source | None = None
    inputs: list[InputConfig] = Field(alias="input", min_length=1, max_length=200)
    soft_sensors: list[SoftSensorConfig] = Field(alias="soft_sensor", default=[], max_length=50)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        signals = [signal.name for signal in self.inputs] + [sensor.name for sensor in self.soft_sensors]
        require_unique("signal", [*signals, *CONTEXT, "Purging", "UnknownProduct"])
        return self
