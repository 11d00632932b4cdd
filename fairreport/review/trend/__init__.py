"""`trend`: a gap over time, and since the last certificate."""
