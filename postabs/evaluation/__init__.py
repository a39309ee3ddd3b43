"""Metrics over tables of scores. Nothing here loads a model."""
