"""HistoryRead: raw values, values at given times, aggregates and events (Parts 11 and 13)."""

from hygra.server.history.access import AGGREGATES, CAPABILITIES, MAX_NODES, HistoryAccess

__all__ = ["AGGREGATES", "CAPABILITIES", "MAX_NODES", "HistoryAccess"]
