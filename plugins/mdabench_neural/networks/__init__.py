"""The networks and their training loops. Every module of this package imports PyTorch.

Graph nodes are the miRNAs followed by the diseases.
"""
