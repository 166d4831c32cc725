"""The HTML page that shows results."""
