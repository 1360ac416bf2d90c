"""The console for operators and QA, and its JSON API."""

from hygra.web.console import Console

__all__ = ["Console"]
