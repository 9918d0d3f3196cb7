"""Ratios against peers and floors, measured side by side. docs/performance.md holds the results."""
