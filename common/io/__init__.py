"""Reading and writing pictures, video and their tags."""
