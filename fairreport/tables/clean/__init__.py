"""Raw values to what they mean."""
