"""New York City's Local Law 144 on automated employment decisions."""
