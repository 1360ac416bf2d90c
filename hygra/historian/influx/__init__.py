"""The copy of the record in InfluxDB: writing it, and reading it back."""
