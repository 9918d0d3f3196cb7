"""Completion scripts. They hold every word that they offer, so that Tab never waits for Python to start."""
