"""Interpreting a column's raw values: groups, bands, outcomes, unknowns and filters."""
