"""Fuses a stack with `plus`: each frame is scored, and blended in by its scores."""

from collections.abc import Sequence

from common.models.runtime import ExportedModel
from msgan.blending import Softmax
from msgan.plus import scoring, solo
from msgan.stacking import Stack, Stacked


class Plus:
    has_depth = True

    def __init__(self, exported: ExportedModel) -> None:
        self.exported = exported

    def fuse(self, stack: Stack, with_depth: bool) -> Stacked:
        return self.fuse_together([stack], with_depth)[0]

    def fuse_together(self, stacks: Sequence[Stack], with_depth: bool) -> list[Stacked]:
        """Blends stacks of one size and length, all by the first one's scores."""
        scored = scoring.scored if self.exported.flags.get("context") else solo.scored
        others = [stack.map(lambda frame: frame) for stack in stacks[1:]]
        together = zip(scored(stacks[0], self.exported), *others, strict=True)
        for index, ((first, scores), *rest) in enumerate(together):
            frames = [first, *rest]
            if not index:
                blend = Softmax([x.pixels for x in frames], with_depth)
            blend.add(frames, [stack.placement(index) for stack in stacks], scores)
        depth = None if blend.depth is None else blend.depth / index
        return [Stacked(image, depth) for image in blend.results()]
