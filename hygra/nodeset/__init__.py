"""Hygra's information model: its types, as a NodeSet2 file, and a plant's nodes, made from them."""

from pathlib import Path
from typing import Final

TYPES_XML: Final = Path(__file__).with_name("hygra.NodeSet2.xml")
TYPES_URI: Final = "urn:hygra:types"
PLANT_URI: Final = "urn:hygra:plant"
TYPES_NS: Final = 2
PLANT_NS: Final = 3
"""The namespaces' indexes in the server. Index 1 is the server's own."""
