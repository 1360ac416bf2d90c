"""Statistical process control: charts, their limits, and capability."""
