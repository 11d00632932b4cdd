"""Frozen data: settings, findings, verdicts and caveats, with their JSON."""
