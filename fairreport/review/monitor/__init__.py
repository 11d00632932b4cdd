"""`monitor`: an alarm when a gap moves from its baseline, or is beyond a limit."""
