"""MJ-GAN as published, and nothing of ours."""
