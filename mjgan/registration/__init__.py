"""Finds and keeps where an infrared frame lies in a visible one."""
