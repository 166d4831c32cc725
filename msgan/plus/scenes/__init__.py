"""The small grey stacks that the focus `plus` model trains on, and their right results."""
