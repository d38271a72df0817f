"""Where the toolkit's own files are, and the paths that a user gives."""

import os
import re
from json import detect_encoding
from pathlib import Path

from botrail_usd.errors import BotrailError

PathLike = str | os.PathLike[str]
USD_SUFFIXES = (".usda", ".usdc", ".usd", ".usdz")
# USD and `Path` write a URL with one slash. A scheme of one letter would be a drive.
URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/+(.*)", re.DOTALL)


def bundled(folder: str) -> Path:
    """`catalog`, `schemas` or `stages`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "data" / folder
    return installed if installed.is_dir() else package.parent / folder


def cache_folder(name: str) -> Path:
    """A folder for results that are slow to make and safe to delete. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "botrail_usd" / name


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise BotrailError(f"expected the path of a file, not {path!r}")
    try:
        return Path(path).expanduser()
    except RuntimeError:
        # A leading tilde that names no user is part of the name.
        return Path(path)


def is_url(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and bool(URL.fullmatch(str(path)))


def existing_file(path: PathLike) -> Path:
    file = as_path(path)
    try:
        if not file.is_file():
            raise BotrailError(f"{file}: {'is a folder, not a file' if file.is_dir() else 'no such file'}")
    except OSError as error:
        raise BotrailError(f"{file}: cannot be read ({error.strerror or error})") from None
    return file


def decoded(content: bytes) -> str:
    """The text of a file, without the NUL and Ctrl-Z characters that some tools pad its end with."""
    from bs4.dammit import EncodingDetector, UnicodeDammit

    # The order is fixed because a statistical guess misreads short names, and depends on what is installed. Unicode
    # comes before the declaration because editors change the encoding and leave the declaration.
    order = [detect_encoding(content), EncodingDetector.find_declared_encoding(content) or "utf-8", "cp1252", "latin-1"]
    text = UnicodeDammit(content, user_encodings=order, exclude_encodings=["utf-16"]).unicode_markup
    return (text or "").rstrip("\0\x1a")
