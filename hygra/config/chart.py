"""A signal's live control chart."""

from hygra.config.base import Section


class ChartConfig(Section):
    enabled: bool = True
