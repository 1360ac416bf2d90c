"""The OPC UA server: the plant's nodes, the handler of its inputs, alarms, history and security."""

from hygra.server.opc import OpcServer

__all__ = ["OpcServer"]
