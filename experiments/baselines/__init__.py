"""Our re-implementations of the methods that the papers compare with.

docs/research/baselines.md says how near each comes to its published scores.

A classical method is a module whose `fuse(a, b)` takes 8-bit arrays, grey for infrared and RGB for
focus, and returns levels from 0 to 255. Whatever it pads below and to the right is cut off again.

A learned method is a model for the common training loop, whose generator takes two images in
[-1, 1] and returns their fusion.
"""
