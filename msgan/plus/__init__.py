"""Our own focus model, the default for fusing."""
