"""The five methods that MsGAN's paper compares with."""
