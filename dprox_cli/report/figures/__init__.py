"""Figures from traces and sweeps. Only what a file holds is drawn: nothing is solved, and no spec is run."""
