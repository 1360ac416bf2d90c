"""A plant's running state: its lines, their models and lab samples, and the record that keeps them."""

from hygra.engine.core import Engine

__all__ = ["Engine"]
