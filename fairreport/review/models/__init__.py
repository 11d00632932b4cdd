"""`compare`: other models beside the one in use."""
