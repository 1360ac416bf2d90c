"""A plant's nodes as a NodeSet2 file (Part 6, annex F), and as a list of tags."""

import math
import re
from collections.abc import Iterator
from typing import Any, Final, TextIO
from xml.etree.ElementTree import Element, SubElement, indent, parse, tostring

from asyncua import ua

from hygra.nodeset import PLANT_URI, TYPES_URI, TYPES_XML
from hygra.nodeset.node import Node, standard
from hygra.nodeset.space import PlantSpace

TAG_COLUMNS: Final = (
    "tag",
    "node_id",
    "type",
    "length",
    "unit",
    "low",
    "high",
    "access",
    "history",
    "description",
)

_VALUES = "http://opcfoundation.org/UA/2008/02/Types.xsd"
_FIELDS = {
    "Range": ("Low", "High"),
    "EUInformation": ("NamespaceUri", "UnitId", "DisplayName", "Description"),
    "Argument": ("Name", "DataType", "ValueRank", "Description"),
}


def write_nodeset(stream: TextIO, space: PlantSpace) -> None:
    """The file requires Hygra's types. It is written node by node."""
    types = next(parse(TYPES_XML).iterfind("{*}Models/*")).attrib
    uris, models = Element("NamespaceUris"), Element("Models")
    for uri in (TYPES_URI, PLANT_URI):
        SubElement(uris, "Uri").text = uri
    SubElement(SubElement(models, "Model", types, ModelUri=PLANT_URI), "RequiredModel", types)
    stream.write('<?xml version="1.0" encoding="utf-8"?>\n')
    stream.write('<UANodeSet xmlns="http://opcfoundation.org/UA/2011/03/UANodeSet.xsd">\n')
    stream.write(_text(uris) + _text(models))
    stream.writelines(_text(_element(node, space)) for node in space.walk())
    stream.write("</UANodeSet>\n")


def tags(space: PlantSpace) -> Iterator[tuple[object, ...]]:
    """A row of TAG_COLUMNS for each variable that an HMI would show, leaving out Part 9's own."""
    for node in space.walk():
        if node.binding and node.data_type and node.browse_name.NamespaceIndex:
            constants = {child.suffix: child.value.Value for child in space.children(node) if child.value}
            unit, limits = constants.get("EngineeringUnits"), constants.get("EURange")
            yield (
                node.identifier,
                f"nsu={PLANT_URI};s={node.identifier}",
                node.variant_type.name,
                *(node.array_dimensions or [None]),
                unit and unit.DisplayName.Text,
                limits and limits.Low,
                limits and limits.High,
                "read/write" if node.writable else "read",
                node.historized,
                node.description,
            )


def _text(element: Element) -> str:
    indent(element, level=1)
    return f"  {tostring(element, 'unicode')}\n"


def _prefix(namespace: int, form: str) -> str:
    """The file lacks the server's own namespace, so its indexes are one less."""
    return form.format(namespace - 1) if namespace else ""


def _id(node_id: ua.NodeId) -> str:
    kind = "s" if isinstance(node_id.Identifier, str) else "i"
    return f"{_prefix(node_id.NamespaceIndex, 'ns={};')}{kind}={node_id.Identifier!s}"


def _element(node: Node, space: PlantSpace) -> Element:
    references = space.references(node)
    attributes = {
        "NodeId": node.node_id,
        "BrowseName": f"{_prefix(node.browse_name.NamespaceIndex, '{}:')}{node.browse_name.Name}",
        "ParentNodeId": next(reference.target for reference in references if not reference.forward),
        "EventNotifier": node.event_notifier,
        "MethodDeclarationId": node.method_declaration,
    }
    if node.data_type:
        attributes |= {
            "DataType": node.data_type,
            "ValueRank": node.value_rank,
            "ArrayDimensions": ",".join(map(str, node.array_dimensions)),
            "AccessLevel": node.access_level,
            "UserAccessLevel": node.access_level,
            "Historizing": node.historized,
        }
    element = Element(f"UA{node.node_class.name}", {k: _plain(v) for k, v in attributes.items() if v})
    SubElement(element, "DisplayName").text = node.display_name.Text
    if node.description:
        SubElement(element, "Description").text = _plain(node.description)
    listed = SubElement(element, "References")
    for kind, target, forward in references:
        direction = {} if forward else {"IsForward": "false"}
        SubElement(listed, "Reference", direction, ReferenceType=_id(kind)).text = _id(target)
    if node.value:
        SubElement(element, "Value").append(_value(node.value))
    return element


def _value(variant: ua.Variant) -> Element:
    kind = variant.VariantType.name
    element = Element(f"ListOf{kind}" if variant.is_array else kind, xmlns=_VALUES)
    for value in variant.Value if variant.is_array else [variant.Value]:
        _fill(SubElement(element, kind) if variant.is_array else element, value)
    return element


def _fill(element: Element, value: Any) -> None:
    if (name := type(value).__name__) in _FIELDS:
        _fill(SubElement(element, "TypeId"), standard(f"{name}_Encoding_DefaultXml"))
        body = SubElement(SubElement(element, "Body"), name)
        for field in _FIELDS[name]:
            _fill(SubElement(body, field), getattr(value, field))
    elif isinstance(value, ua.NodeId):
        SubElement(element, "Identifier").text = _id(value)
    elif isinstance(value, ua.LocalizedText):
        SubElement(element, "Text").text = _plain(value.Text or "")
    else:
        element.text = _plain(value)


def _plain(value: object) -> str:
    if isinstance(value, ua.NodeId):
        return _id(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    return re.sub("[\0-\b\v\f\x0e-\x1f\ufffe\uffff]", " ", str(value))  # XML cannot hold these
