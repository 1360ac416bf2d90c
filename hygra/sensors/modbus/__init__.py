"""Modbus TCP and RTU. Hygra only reads."""
