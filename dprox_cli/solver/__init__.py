"""One run, from a spec and its rows to a result."""
