"""MsGAN as published, and nothing of ours."""
