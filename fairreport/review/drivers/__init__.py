"""`explain`: each feature's share of a gap."""
