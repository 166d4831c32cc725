"""The nine methods that MJ-GAN's paper compares with."""
