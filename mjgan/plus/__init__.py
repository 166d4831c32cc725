"""Our own infrared model, the default for fusing."""
