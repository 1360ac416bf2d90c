"""The [web] table."""

from hygra.config.base import Section


class WebConfig(Section):
    listen: str = "127.0.0.1:8080"
