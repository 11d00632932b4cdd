"""Files and frames to a Tally: `read` them, `clean` their values, and `tally` their people."""
