"""What one reading means: its quality, its prediction, its alarms. No clock, socket or file."""

from hygra.line.line import Line

__all__ = ["Line"]
