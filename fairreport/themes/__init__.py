"""An organization's own look for its certificates."""
