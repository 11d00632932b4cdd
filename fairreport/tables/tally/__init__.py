"""A Table to a Tally."""
