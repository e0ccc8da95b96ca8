"""Protocols, metrics, intervals and the leak rule."""
