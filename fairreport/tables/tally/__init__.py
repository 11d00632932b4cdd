"""Counting a Table into a Tally."""
