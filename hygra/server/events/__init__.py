"""Events as OPC UA clients see them: their fields, and the filters that choose among them."""

from hygra.server.events.content import Fields, fields, marker
from hygra.server.events.selector import Selector

__all__ = ["Fields", "Selector", "fields", "marker"]
