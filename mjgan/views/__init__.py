"""Views in which colour is temperature: `heat`, and `overlay`."""
