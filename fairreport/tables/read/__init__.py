"""Bytes and frames to a Table."""
