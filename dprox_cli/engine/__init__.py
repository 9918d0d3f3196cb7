"""The compiled core: components, the one update, and the loops around it. No I/O but the compile cache."""
