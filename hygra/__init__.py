"""Hygra: a water-activity soft sensor for food plants, served over OPC UA."""
