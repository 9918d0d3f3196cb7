"""Delayed stochastic subgradient and prox-linear methods."""

__version__ = "1.0.0"
