"""Estimators, validation, intervals, the domain check and the model file."""
