"""Brings a stack's frames to one geometry, exposure and scale."""
