"""Experiments, their execution, and the resulting runs in memory and on disk."""
