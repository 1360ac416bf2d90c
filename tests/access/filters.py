"""Short forms for event filters."""

from asyncua import ua

from hygra.nodeset.node import standard


def field(path, of_type="BaseEventType"):
    names = [ua.QualifiedName(name) for name in path.split("/") if path]
    attribute = ua.AttributeIds.Value if path else ua.AttributeIds.NodeId
    return ua.SimpleAttributeOperand(standard(of_type), names, attribute)


def element(operator, *operands):
    given = [x if isinstance(x, ua.FilterOperand) else ua.LiteralOperand(ua.Variant(x)) for x in operands]
    return ua.ContentFilterElement(ua.FilterOperator[operator], given)


def event_filter(selects, *elements):
    return ua.EventFilter(
        [field(x) if isinstance(x, str) else x for x in selects], ua.ContentFilter(list(elements))
    )
