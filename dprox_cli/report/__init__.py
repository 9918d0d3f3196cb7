"""Results as tables, JSON, CSV and figures. Nothing here runs or compiles anything."""
