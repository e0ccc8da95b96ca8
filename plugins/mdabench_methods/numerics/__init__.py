"""Numerical routines that the methods share, one concept per module."""
