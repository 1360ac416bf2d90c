"""The [web] table."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from hygra.config.base import PlantPath, Section, is_loopback


class WebConfig(Section):
    listen: str = "127.0.0.1:8080"
    tls: bool | None = None
    """Default: on, unless the console listens on loopback and has no certificate."""
    certificate: PlantPath | None = None
    key: PlantPath | None = None

    @field_validator("listen")
    @classmethod
    def _has_a_port(cls, listen: str) -> str:
        parts = urlsplit(f"//{listen}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError("write it as HOST:PORT")
        return listen

    @model_validator(mode="after")
    def _has_a_whole_key_pair(self) -> Self:
        if (self.certificate is None) != (self.key is None) or (self.certificate and self.tls is False):
            raise ValueError("give certificate and key together, and not with tls = false")
        return self

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(f"//{self.listen}")
        return parts.hostname or "", parts.port or 0

    @property
    def uses_tls(self) -> bool:
        return bool(self.certificate or not is_loopback(self.address[0])) if self.tls is None else self.tls
