"""The one reader of users' tables: CSV, TSV and xlsx."""

from hygra.tables.reader import read_bytes, read_table
from hygra.tables.table import Table

__all__ = ["Table", "read_bytes", "read_table"]
