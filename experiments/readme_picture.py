"""Draws the README's picture from the bundled samples.

Example: python -m experiments.readme_picture
"""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import mjgan
import msgan
from common.io import images
from mjgan import jobs

HERE = Path(__file__).parent

if __name__ == "__main__":
    ir, visible = (images.read(HERE / "samples" / name) for name in ("ir.png", "visible.jpg"))
    frames = [images.read(path) for path in sorted((HERE / "samples" / "stack").iterdir())]
    with tempfile.TemporaryDirectory() as folder:
        camera_file, output = HERE / "samples" / "radiometric.jpg", Path(folder, "heat.png")
        heat = jobs.fuse_files(camera_file, None, jobs.Outputs(output), jobs.Method()).image
    panels = {
        "The photograph": visible,
        "mjgan-fuse: the heat view of a camera's file": heat.pixels,
        "mjgan-fuse: the natural view": mjgan.fuse_pair(ir, visible),
        "The first of three frames": frames[0],
        "The last": frames[-1],
        "msgan-fuse": msgan.fuse_stack(frames),
    }
    figure = Figure(figsize=(12, 6.6), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(2, 3).flat, panels.items(), strict=True):
        axes.imshow(image, "gray")
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(HERE.parent / "docs" / "picture.jpg", dpi=100, pil_kwargs={"quality": 88})
