"""The spec: its schema, how it is read and overridden, and sweep grids."""
