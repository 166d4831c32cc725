"""Run folders, and running the graphs in them."""
