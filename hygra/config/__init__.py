"""The plant file."""

from hygra.config.base import PlantPath, Secret, Section, Source
from hygra.config.chart import ChartConfig
from hygra.config.historian import HistorianConfig, InfluxConfig
from hygra.config.line import InputConfig, LineConfig, SoftSensorConfig, SpecConfig
from hygra.config.plant import PlantConfig, ServerConfig, load_plant
from hygra.config.retrain import RetrainConfig
from hygra.config.web import WebConfig

__all__ = [
    "ChartConfig",
    "HistorianConfig",
    "InfluxConfig",
    "InputConfig",
    "LineConfig",
    "PlantConfig",
    "PlantPath",
    "RetrainConfig",
    "Secret",
    "Section",
    "ServerConfig",
    "SoftSensorConfig",
    "Source",
    "SpecConfig",
    "WebConfig",
    "load_plant",
]
