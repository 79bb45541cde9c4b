"""Sweeps on a Ray cluster: what travels there, and the job that runs it."""
