"""Ranked candidates for a biologist, with the evidence near them and a back-test."""
