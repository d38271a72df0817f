"""Finds assets that are named by URL in local folders. Nothing is fetched, and no layer is changed.

USD's default resolver takes `https://host/a.usd` for the relative path `https:/host/a.usd`, and looks for that in the
search path of the stage's own resolver context. So each prefix gets a temporary folder in which `https:/host` is a link
to the user's folder. A *linked path* is a path that leads through such a link.
"""

import atexit
import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pxr import Ar, Usd

from botrail_usd.errors import BotrailError, warn
from botrail_usd.files import URL, PathLike, as_path, is_url

VARIABLE = "BOTRAIL_URL_MAP"
UrlFolders = Mapping[str, PathLike]

_HOW_TO_MAP = f"with --url-map PREFIX=FOLDER, the url_map argument or {VARIABLE}"


class _FolderLink(NamedTuple):
    """`search_folder / prefix` is a link to `folder`. The prefix is spelt as USD spells it."""

    search_folder: Path
    prefix: str
    folder: Path


# Every link that this process has made, by its search folder.
_links: dict[Path, _FolderLink] = {}


@dataclass(frozen=True)
class UrlMap:
    """The links of one map, the longest prefix first."""

    links: tuple[_FolderLink, ...] = ()

    @classmethod
    def given(cls, folders: UrlFolders | None = None) -> "UrlMap":
        """The map of the environment variable, with `folders` added to it."""
        if not isinstance(folders, Mapping | None):
            raise BotrailError(f"url_map must be a mapping, such as {{'https://host/': 'assets'}}, not {folders!r}")
        entries = filter(str.strip, os.environ.get(VARIABLE, "").split(";"))
        by_prefix: dict[str, tuple[str, PathLike]] = {}
        for where, pairs in ((VARIABLE, parse_entries(VARIABLE, entries)), ("the URL map", folders or {})):
            for prefix, folder in pairs.items():
                by_prefix[_checked_prefix(where, prefix)] = (f"{where}: {prefix}", folder)
        checked = [(prefix, _checked_folder(*entry)) for prefix, entry in by_prefix.items()]
        if not checked:
            return cls()
        if not isinstance(Ar.GetUnderlyingResolver(), Ar.DefaultResolver) or Ar.GetRegisteredURISchemes():
            warn("USD has another asset resolver in this process, and the URL map does not apply to what that resolves")
        return cls(_make_links(tuple(sorted(checked, reverse=True))))

    @classmethod
    def of(cls, stage: Usd.Stage) -> "UrlMap":
        """The map that the stage was opened with."""
        contexts = [
            each for each in stage.GetPathResolverContext().Get() if isinstance(each, Ar.DefaultResolverContext)
        ]
        folders = [Path(folder) for context in contexts for folder in context.GetSearchPath()]
        return cls(tuple(_links[folder] for folder in folders if folder in _links))

    def context(self, root_file: Path | None = None) -> Ar.ResolverContext:
        """The resolver context for a stage. As by default, the root layer's folder is searched too."""
        resolver = Ar.GetResolver()
        if not self.links:
            return (
                resolver.CreateDefaultContextForAsset(str(root_file)) if root_file else resolver.CreateDefaultContext()
            )
        folders = [link.search_folder for link in self.links]
        if root_file:
            folders.append(root_file.parent)
        return Ar.ResolverContext(Ar.DefaultResolverContext([str(folder) for folder in folders]))

    def linked_file(self, url: str) -> Path:
        """The linked path of the file that stands for `url`."""
        for link in self.links:
            if (file := link.search_folder / as_usd_spells(url)).is_file():
                return file
        raise BotrailError(self.explain([url])[url])

    def explain(self, missing: Iterable[str]) -> dict[str, str]:
        """For each URL, why there is no file for it, and the cure. That names all the prefixes that need a folder."""
        places = {url: self._place_of(url) for url in missing}
        prefixes = common_prefixes(url for url, place in places.items() if place is None)
        copies = "a local copy" if len(prefixes) == 1 else "local copies"
        cure = f"map {' and '.join(prefixes)} to {copies}, {_HOW_TO_MAP}"
        return {
            url: f"{url} is mapped to {place}, which is not there; put the file there, or correct the URL map"
            if place
            else f"{url} is a URL, and nothing is fetched; {cure}"
            for url, place in places.items()
        }

    def _place_of(self, url: str) -> Path | None:
        path = Path(as_usd_spells(url))
        links = (link for link in self.links if path.is_relative_to(link.prefix))
        return next((link.folder / path.relative_to(link.prefix) for link in links), None)


def parse_entries(where: str, entries: Iterable[str]) -> dict[str, str]:
    """Reads entries of the form `PREFIX=FOLDER`."""
    folders: dict[str, str] = {}
    for entry in entries:
        prefix, _, folder = map(str.strip, entry.partition("="))
        if not (prefix and folder):
            raise BotrailError(
                f"{where}: {entry!r} is not PREFIX=FOLDER, such as omniverse://localhost/NVIDIA=~/assets"
            )
        if folders.setdefault(prefix, folder) != folder:
            raise BotrailError(f"{where}: {prefix} is given two folders; give it one")
    return folders


def as_usd_spells(url: str) -> str:
    return posixpath.normpath(url)


def as_url(path: str) -> str | None:
    """The URL, spelt in full, that a linked path or USD's spelling of a URL stands for. None for any other path."""
    if link := _link_above(path):
        path = path.removeprefix(f"{link.search_folder}/")
    if not (match := URL.fullmatch(path)):
        return None
    return f"{match[1]}:{'///' if match[1] == 'file' else '//'}{match[2]}"


def unlinked(path: str) -> str:
    """A path that outlasts this process: for a linked path, the user's file, or the URL if it is outside the prefix."""
    if not (link := _link_above(path)):
        return path
    start = link.search_folder / link.prefix
    if Path(path).is_relative_to(start):
        return str(link.folder / Path(path).relative_to(start))
    return as_url(path) or path


def unlinked_text(text: str) -> str:
    """A message with the user's folders in place of the links to them."""
    for link in _links.values():
        text = text.replace(f"{link.search_folder / link.prefix}/", f"{link.folder}/")
    return text


def common_prefixes(urls: Iterable[str]) -> list[str]:
    """For each server, the deepest folder that holds all of its URLs."""
    folders: dict[str, list[str]] = {}
    for url in urls:
        scheme, _, rest = url.partition("://")
        host, _, path = rest.partition("/")
        folders.setdefault(f"{scheme}://{host}", []).append(posixpath.dirname(f"/{path}"))
    return sorted(f"{server}{posixpath.commonpath(paths).rstrip('/')}/" for server, paths in folders.items())


def _link_above(path: str) -> _FolderLink | None:
    return next((link for folder, link in _links.items() if path.startswith(f"{folder}/")), None)


def _checked_prefix(where: str, prefix: object) -> str:
    if not (isinstance(prefix, str) and is_url(prefix)) or ".." in prefix.split("/"):
        raise BotrailError(f"{where}: {prefix!r} is not the start of a URL, such as https://host/assets/")
    return as_usd_spells(prefix)


def _checked_folder(where: str, folder: PathLike) -> Path:
    if not os.path.isdir(path := as_path(folder)):  # noqa: PTH112 - `Path.is_dir` raises for a name that is too long.
        raise BotrailError(f"{where} is mapped to {path}, which is no folder; give the folder that has the local copy")
    return path.resolve()


@cache
def _make_links(folders: tuple[tuple[str, Path], ...]) -> tuple[_FolderLink, ...]:
    """USD shares a layer among stages by its resolved path, so two maps that differ at all share no link."""
    try:
        home = Path(tempfile.mkdtemp(prefix="botrail_usd_urls_")).resolve()
        # A stage may outlive its scene, so the links last as long as the process. Removing them follows none.
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        links = tuple(_FolderLink(home / str(number), *entry) for number, entry in enumerate(folders))
        for link in links:
            (link.search_folder / link.prefix).parent.mkdir(parents=True)
            (link.search_folder / link.prefix).symlink_to(link.folder, target_is_directory=True)
    except (OSError, ValueError) as error:
        raise BotrailError(
            f"the URL map needs symbolic links in the temporary folder, and cannot make them ({error}); "
            "set TMPDIR to a folder that allows links, and colons in names"
        ) from None
    _links.update({link.search_folder: link for link in links})
    return links
