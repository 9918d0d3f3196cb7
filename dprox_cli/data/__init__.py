"""Measurements: generated, or read from the user's files."""
