"""Instruments that print lines of text."""
