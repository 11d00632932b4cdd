"""Disclosure control: what keeps a record from giving away the values of a few people."""
