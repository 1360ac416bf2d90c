"""What one reading means: its quality, its prediction and the alarms that follow. No clock, socket or file."""

from hygra.line.line import Line

__all__ = ["Line"]
