"""Reads what a thermal camera saves, and makes one channel of heat out of it."""
