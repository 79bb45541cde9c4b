"""Metrics, ensembles, decision rules and estimates: array work on stored predictions."""
