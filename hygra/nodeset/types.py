"""Reads Hygra's types from their NodeSet2 file."""

from collections import defaultdict
from functools import cache
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from asyncua import ua

from hygra.nodeset import TYPES_NS, TYPES_XML
from hygra.nodeset.node import Declaration, standard
from hygra.nodeset.standard_types import MEMBERS, SUPERTYPES, with_arguments


def own(name: str) -> ua.NodeId:
    """A node of Hygra's types, such as `LineType`."""
    return ua.NodeId(name, TYPES_NS)  # type: ignore[arg-type]


@cache
def lineage(type_id: ua.NodeId) -> tuple[ua.NodeId, ...]:
    """The type and its supertypes, nearest first."""
    supertype = SUPERTYPES.get(type_id)
    if type_id.NamespaceIndex == TYPES_NS:
        supertype = _target(_elements()[type_id], "HasSubtype")
    return (type_id, *lineage(supertype)) if supertype else (type_id,)


@cache
def members(type_id: ua.NodeId) -> tuple[Declaration, ...]:
    """What every instance of the type has, inherited members included."""
    return tuple(
        member
        for ancestor in reversed(lineage(type_id))
        for member in MEMBERS.get(ancestor) or map(_declaration, _children().get(ancestor, []))
    )


def description(type_id: ua.NodeId) -> str:
    return _elements()[type_id].findtext("{*}Description", "")


def alarm_type(name: str) -> ua.NodeId:
    """The type of the alarm with a name such as `Aw.Spec`, and so of its events."""
    return own(f"{name.rpartition('.')[2]}AlarmType")


@cache
def _elements() -> dict[ua.NodeId, Element]:
    nodes = ElementTree.parse(TYPES_XML).iterfind("*[@NodeId]")
    return {_node_id(element.attrib["NodeId"]): element for element in nodes}


@cache
def _children() -> dict[ua.NodeId, list[Element]]:
    children = defaultdict(list)
    for element in _elements().values():
        if parent := element.get("ParentNodeId"):
            children[_node_id(parent)].append(element)
    return children


def _node_id(text: str) -> ua.NodeId:
    """The file's aliases are all the standard's symbolic names."""
    if "=" not in text:
        return standard(text)
    return own(text.removeprefix("ns=1;s=")) if text.startswith("ns=1;") else ua.NodeId.from_string(text)


def _target(element: Element, reference: str) -> ua.NodeId | None:
    text = element.findtext(f"{{*}}References/*[@ReferenceType='{reference}']")
    return _node_id(text) if text else None


def _declaration(element: Element) -> Declaration:
    node_id = _node_id(element.attrib["NodeId"])
    node_class = ua.NodeClass[element.tag.rpartition("}UA")[2]]
    data_type = element.get("DataType", "")
    is_enumeration = "=" in data_type
    declaration = Declaration(
        suffix=str(node_id.Identifier).partition(".")[2],
        node_class=node_class,
        browse_name=ua.QualifiedName(element.attrib["BrowseName"].removeprefix("1:"), TYPES_NS),
        parent_reference=standard("HasComponent"),
        description=description(node_id),
        type_definition=_target(element, "HasTypeDefinition"),
        data_type=_node_id(data_type) if data_type else None,
        variant_type=ua.VariantType["Int32" if is_enumeration else data_type or "Null"],
        value_rank=int(element.get("ValueRank", -1)),
        writable=bool(int(element.get("AccessLevel", 1)) & 2),
        historized=element.get("Historizing") == "true",
        method_declaration=node_id if node_class == ua.NodeClass.Method else None,
    )
    arguments = [
        ua.Argument(
            Name=argument.findtext("{*}Name"),
            DataType=_node_id(argument.findtext("{*}DataType/*", "")),
            ValueRank=-1,
            Description=ua.LocalizedText(argument.findtext("{*}Description/*")),
        )
        for child in _children().get(node_id, [])
        for argument in child.iterfind(".//{*}Argument")
    ]
    return with_arguments(declaration, arguments)
