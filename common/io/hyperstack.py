"""ImageJ and OME-TIFF hyperstacks: their planes by time, channel and depth, and results in kind."""

import dataclasses
import functools
import logging
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from common.errors import FusionError
from common.frame import Frame
from common.io import decoding, files, images, microscope, tiff
from common.io.frames import LazyFrame
from common.io.microscope import Calibration

log = logging.getLogger(__name__)

_AXES = "TCZ"
_CLASSIC_SIZE = 2**32 - 2**25  # Bytes of pixels that a TIFF with 32-bit offsets has room for.


class Plane(NamedTuple):
    path: Path
    page: int
    offset: int | None  # Of its pixels, where they are stored just as they are used.


@dataclass(frozen=True, eq=False)
class Hyperstack:
    """One image of a microscope's file. An OME file may have several, as of a stage's positions."""

    name: str
    planes: list[Plane]
    places: np.ndarray  # T x C x Z, into `planes`.
    plane_shape: tuple[int, ...]
    dtype: np.dtype  # As it is stored.
    is_ome: bool
    calibration: Calibration
    tags: dict[str, Any]  # As `tifffile.TiffWriter.write` takes them.

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(plane.path for plane in self.planes))

    def _read(self, plane: Plane, name: str) -> Frame:
        if plane.offset is None:
            pages = [page.number for page in tiff.layout(plane.path).frames]
            return decoding.read_frame(plane.path, pages.index(plane.page), name)
        count = int(np.prod(self.plane_shape))
        values = np.fromfile(plane.path, self.dtype, count, offset=plane.offset)
        if values.size < count:
            raise FusionError(f"{plane.path}: is truncated or damaged")
        return Frame.of(values.reshape(self.plane_shape), name)

    def as_stored(self, frame: Frame) -> np.ndarray:
        """A fused plane in the file's type. Signed and 32-bit integers are fused as floats."""
        image, dtype = frame.pixels, self.dtype.newbyteorder("=")
        if image.dtype.kind != "f":
            return image
        if dtype.kind == "f":
            known = image if frame.valid is None else np.where(frame.valid.T, image.T, np.nan).T
            return np.ascontiguousarray(known, dtype)
        limits = np.iinfo(dtype)
        return np.rint(image, dtype=float).clip(limits.min, limits.max).astype(dtype)

    def frames(self, time: int, channel: int) -> list[LazyFrame]:
        """The planes along Z. Their values are the file's own, not those of its colour table."""
        at = zip(("time", "channel"), (time, channel), self.places.shape, strict=False)
        name = ", ".join([self.name, *(f"{axis} {n}" for axis, n, count in at if count > 1)])
        return [
            LazyFrame(functools.partial(self._read, plane, f"{name}, plane {z}"), plane.path)
            for z, plane in enumerate(self.planes[n] for n in self.places[time, channel])
        ]


def _planes(path: Path, series: Any, count: int) -> list[Plane] | None:
    """None if any are missing."""
    first = series.keyframe
    is_plain = first.is_final and first.axes in ("YX", "YXS") and not first.is_tiled
    if is_plain and series.dataoffset is not None and not series.is_multifile:
        return [Plane(path, n, series.dataoffset + n * first.nbytes) for n in range(count)]
    pages = list(series)
    if len(pages) != count or any(page is None for page in pages):
        return None
    return [
        Plane(
            path.with_name(page.parent.filename),
            page.index,
            page.dataoffsets[0] if is_plain and page.is_contiguous else None,
        )
        for page in pages
    ]


def _tags(page: Any, calibration: Calibration, is_ome: bool, is_plain: bool) -> dict[str, Any]:
    tags = {"iccprofile": page.iccprofile}
    if is_ome and calibration.pixels_in_a_cm and max(calibration.pixels_in_a_cm) < 2**32:
        tags |= {"resolution": calibration.pixels_in_a_cm, "resolutionunit": "CENTIMETER"}
    elif all(resolution := [page.tags.valueof(f"{axis}Resolution") for axis in "XY"]):
        tags |= {"resolution": resolution, "resolutionunit": page.resolutionunit}
    if is_plain and page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and not is_ome:
        tags["colormap"] = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
    elif is_plain and page.colormap is not None and page.colormap.shape == (3, 256):
        tags["colormap"] = page.colormap
    return tags


def _of_file(path: Path, file: Any) -> Iterator[Hyperstack | None]:
    """Each image that has named axes and a plane in this file; None for one with planes missing."""
    if not (file.is_ome or file.is_imagej or file.is_shaped):
        return
    stated, all_series = file.imagej_metadata or {}, file.series
    is_mixed = stated.get("channels", 1) * stated.get("frames", 1) > 1 and len(file.pages) > 1
    if is_mixed and all_series[0].kind not in ("imagej", "ome"):
        yield None  # Its pages are not those that it describes.
    calibrations = microscope.of_file(file)
    if len(calibrations) != len(all_series):
        names = [series.name for series in all_series]
        calibrations = [x for x in calibrations if x.geometry.get("Name") in names]
    for index, series in enumerate(all_series):
        first = series.keyframe
        outer = zip(series.axes[: -first.ndim], series.shape, strict=False)
        axes = [(axis, length) for axis, length in outer if length > 1]
        names = [axis for axis, _ in axes]
        if len(axes) > 1 and not {*names} <= {*_AXES}:
            raise FusionError(
                f"{path}: has axes ({series.axes}) that are not named as time, channel and depth; "
                "save it as an ImageJ hyperstack"
            )
        if not {*names} & {*_AXES} or (len(axes) == 1 and not (file.is_ome or file.is_imagej)):
            continue
        places = np.arange(np.prod([length for _, length in axes])).reshape([n for _, n in axes])
        names = [axis for axis in _AXES if axis not in names] + names
        places = np.array(places, ndmin=3).transpose([names.index(axis) for axis in _AXES])
        planes = _planes(path, series, places.size)
        if planes is None:
            if any(page is not None and page.parent is file for page in series):
                yield None
        elif any(plane.path == path for plane in planes) or len(all_series) == 1:
            known = calibrations[index] if len(calibrations) == len(all_series) else Calibration()
            dtype = np.dtype(file.byteorder + first.dtype.char)
            is_ome = file.is_ome or (not file.is_imagej and dtype.char not in "BHhf")
            name = f"{path}, image {index}" if len(all_series) > 1 else str(path)
            tags = _tags(first, known, is_ome, planes[0].offset is not None)
            yield Hyperstack(name, planes, places, first.shape, dtype, is_ome, known, tags)


def _in_file(path: Path) -> list[Hyperstack | None]:
    if not decoding.tiff_layout(path):
        return []
    try:
        with tifffile.TiffFile(path) as file:
            return list(_of_file(path, file))
    except FusionError:
        raise
    except (tifffile.TiffFileError, ValueError, IndexError, struct.error) as error:
        raise FusionError(f"{path}: is truncated or damaged") from error


def _joined(paths: Sequence[Path], first: Hyperstack) -> Hyperstack:
    """From a file for each depth, each with all the channels."""

    def form(own: Hyperstack) -> tuple:
        return own.places.shape, own.plane_shape, own.dtype

    planes: list[Plane] = []
    places = []
    for path in paths:
        own = next(iter(_in_file(path)), None)
        if not own or form(own) != form(first):
            raise FusionError(f"{path}: has other channels, or another size, than {paths[0]}")
        places.append(own.places + len(planes))
        planes += own.planes
    joined = np.concatenate(places, 2)
    return dataclasses.replace(first, name=str(paths[0].parent), planes=planes, places=joined)


def find(paths: Sequence[Path]) -> list[Hyperstack]:
    """The hyperstacks that these files make up. None if they are just a sequence of frames."""
    listed = _in_file(paths[0])
    found = [x for x in listed if x]
    if len(paths) > 1:
        if {path for x in found for path in x.paths} != {*paths}:
            is_one_depth = [(x.places.shape[2], x.paths) for x in found] == [(1, [paths[0]])]
            return [_joined(paths, found[0])] if is_one_depth else []
    elif len(found) < len(listed):
        raise FusionError(f"{paths[0]}: lacks some of the planes that it lists, or their files")
    deep = [x for x in found if x.places.shape[2] > 1]
    if found and not deep:
        raise FusionError(
            f"{paths[0]}: has channels or time points, but only one depth; if they are really "
            "depths, make them slices in ImageJ's Image > Properties"
        )
    for flat in (x for x in found if x not in deep):
        log.warning("%s: left out, as it has only one depth.", flat.name)
    return deep


class Fused(NamedTuple):
    """Planes to write for a hyperstack, which are read only as they are wanted."""

    source: Hyperstack
    planes: list[list[Callable[[], Frame]]]  # By time, and then channel.
    is_depth: bool = False  # Then they are not in the source's units.


def _metadata(source: Hyperstack, is_depth: bool) -> dict[str, Any]:
    known, (times, channels, _) = source.calibration, source.places.shape
    found = known.geometry | known.values
    if is_depth:
        found = {key: value for key, value in known.geometry.items() if key != "mode"}
    if source.is_ome:
        if is_depth and known.z_step:
            found["Description"] = f"Distance from the first plane, in {known.z_unit}"
        counts = {"Channel": channels, "Plane": times * channels}  # Some writers list too few.
        return {k: v for k, v in found.items() if k not in counts or len(v) == counts[k]}
    if is_depth and known.z_step:  # A line through 0, so that ImageJ shows values with their unit.
        found |= {"cf": 0, "c0": 0.0, "c1": 1.0, "vunit": known.z_unit}
    return {k: microscope.escaped(v) if isinstance(v, str) else v for k, v in found.items()}


def _write_one(file: Any, fused: Fused) -> None:
    source, planes, is_depth = fused

    def stored(plane: Callable[[], Frame]) -> np.ndarray:
        return plane().pixels if is_depth else source.as_stored(plane())

    first = stored(planes[0][0])
    is_rgb, dtype = first.ndim == 3, first.dtype
    is_shown_alike = not is_depth and first.shape[2:] == source.plane_shape[2:]
    tags = {k: v for k, v in source.tags.items() if is_shown_alike or k.startswith("resolution")}
    if "colormap" in tags and (dtype.kind != "u" or (source.is_ome and dtype != np.uint8)):
        del tags["colormap"]
    file.write(
        (stored(plane) for time in planes for plane in time),
        shape=(len(planes), len(planes[0]), *first.shape),
        dtype=dtype,
        photometric="rgb" if is_rgb else None if "colormap" in tags else "minisblack",
        metadata={"axes": "TCYX" + "S" * is_rgb} | _metadata(source, is_depth),
        software=images.RESULT,
        **tags,
    )


def write(path: Path, results: Sequence[Fused]) -> None:
    """Writes atomically, a plane at a time, as the same kind of file as the source."""
    is_ome = results[0].source.is_ome or len(results) > 1
    count = sum(x.source.places[..., 0].size * np.prod(x.source.plane_shape) for x in results)
    size = count * max(results[0].source.dtype.itemsize, 4 * results[0].is_depth)
    kind = (
        {"ome": True, "bigtiff": size > _CLASSIC_SIZE} if is_ome else {"imagej": True, "ome": False}
    )
    with files.atomic(path) as draft, tifffile.TiffWriter(draft, **kind) as file:
        for fused in results:
            _write_one(file, fused)
