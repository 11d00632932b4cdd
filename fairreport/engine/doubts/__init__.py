"""Checks that a table means what the audit takes it to mean. A doubt holds a pass back."""
