"""The public data sets, and users' folders in their place."""
