"""Generates the man pages, the spec reference, the JSON Schema and the shell completions from the code."""
