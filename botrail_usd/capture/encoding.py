"""Pictures into a video file, one at a time, so that a long video needs no more memory than a short one."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError
from botrail_usd.extras import install_hint
from botrail_usd.files import PathLike, as_path
from botrail_usd.rendering.render import Picture

# Players slow down a gif whose frames last under 2/100 s, and webm counts in milliseconds.
_MOST_FPS = {".mp4": 1000, ".webm": 1000, ".gif": 50}
_LEAST_FPS = 0.01
_CODECS = {
    # With its macroblock tree, x264 can give different bytes from run to run.
    ".mp4": ("libx264", {"crf": "18", "preset": "fast", "x264-params": "mbtree=0"}),
    ".webm": ("libvpx-vp9", {"crf": "24", "b": "0", "cpu-used": "5"}),
}
_BT601 = 6
_UNCHANGED = 255
_VISIBLE_ERROR = 12


def check_format(path: PathLike, fps: float) -> None:
    file = as_path(path)
    suffix = file.suffix.lower()
    if suffix not in _MOST_FPS:
        raise BotrailError(f"{file}: a video's name must end in .mp4, .webm or .gif")
    if not _LEAST_FPS <= fps <= _MOST_FPS[suffix]:
        raise BotrailError(f"{file}: fps must be from {_LEAST_FPS} to {_MOST_FPS[suffix]} for {suffix}, not {fps:g}")
    if suffix in _CODECS:
        _import_av()


def write_video(path: PathLike, pictures: Iterable[Picture], fps: float, size: tuple[int, int]) -> None:
    suffix = as_path(path).suffix.lower()
    with replacing(path) as draft:
        if suffix == ".gif":
            _write_gif(draft, pictures, fps)
            return
        av = _import_av()
        try:
            _write_movie(av, draft, suffix, pictures, fps, size)
        except av.FFmpegError as error:
            raise BotrailError(f"{path}: cannot be encoded at {size[0]} by {size[1]} ({error.strerror})") from error


def _import_av() -> Any:
    try:
        import av
    except ImportError:
        raise BotrailError(f"mp4 and webm need PyAV: {install_hint('studio')}, or write a .gif") from None
    return av


def _write_movie(
    av: Any, file: Path, suffix: str, pictures: Iterable[Picture], fps: float, size: tuple[int, int]
) -> None:
    codec, options = _CODECS[suffix]
    settings = {"fflags": "+bitexact"} | ({"movflags": "+faststart"} if suffix == ".mp4" else {})
    with av.open(str(file), "w", format=suffix[1:], container_options=settings) as container:
        stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001), options=options)
        stream.width, stream.height = size
        # H.264 can halve the colour's resolution, as all players expect, only when both sides are even.
        stream.pix_fmt = "yuv444p" if suffix == ".mp4" and (size[0] % 2 or size[1] % 2) else "yuv420p"
        stream.codec_context.colorspace = _BT601
        stream.codec_context.thread_count = 1  # Or the result would depend on the number of cores.
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_gif(file: Path, pictures: Iterable[Picture], fps: float) -> None:
    """Each frame holds what changed. Pillow's own `save` keeps all frames in memory, and merges those that repeat."""
    from PIL import GifImagePlugin, Image

    previous, stale = None, np.empty(0, dtype=bool)
    with file.open("wb") as out:
        for index, picture in enumerate(pictures):
            if previous is None:
                changed = np.ones(picture.shape[:2], dtype=bool)
            else:
                changed = stale | (picture != previous).any(axis=2)
            changed[0, 0] |= not changed.any()
            colors = Image.fromarray(picture[changed][None]).quantize(_UNCHANGED, Image.Quantize.MEDIANCUT)
            indices = np.full(changed.shape, _UNCHANGED, dtype=np.uint8)
            indices[changed] = np.asarray(colors)[0]
            rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
            patch = Image.fromarray(indices[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
            patch.putpalette(bytes(colors.getpalette() or ()).ljust(3 * 256, b"\0"))
            if previous is None:
                out.writelines(GifImagePlugin.getheader(patch.copy(), info={"loop": 0})[0])
            # A gif counts in hundredths of a second; rounding each end keeps the error from adding up.
            duration = 10 * (round(100 * (index + 1) / fps) - round(100 * index / fps))
            settings = {"duration": duration, "disposal": 1, "transparency": _UNCHANGED, "include_color_table": True}
            out.writelines(GifImagePlugin.getdata(patch, (int(columns[0]), int(rows[0])), **settings))
            # A rare colour that this palette missed gets another chance in the next.
            previous, stale = picture, np.zeros_like(changed)
            error = np.asarray(colors.convert("RGB"), dtype=np.int16)[0] - picture[changed]
            stale[changed] = np.abs(error).max(axis=1) > _VISIBLE_ERROR
        out.write(b";")
