"""From lab samples to a model in service: training pairs, a candidate, its versions."""
