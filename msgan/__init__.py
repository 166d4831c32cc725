"""Multi-focus fusion. docs/api.md describes these names."""

from common import __version__
from common.errors import FusionError
from msgan.fusion import fuse_hyperstack, fuse_stack, fuse_stack_with_depth

__all__ = ["FusionError", "__version__", "fuse_hyperstack", "fuse_stack", "fuse_stack_with_depth"]
