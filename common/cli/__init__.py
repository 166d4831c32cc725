"""What the commands share: flags, exit status, batches and printed tables."""
