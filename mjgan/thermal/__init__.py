"""Turns what a thermal camera saves into a grey picture."""
