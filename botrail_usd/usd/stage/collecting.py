"""Takes a stage elsewhere whole: every layer and texture, with relative paths."""

import os
import posixpath
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath

from pxr import Ar, Sdf, Usd

from botrail_usd.drafts import refuse_input
from botrail_usd.errors import BotrailError
from botrail_usd.files import is_url
from botrail_usd.usd.stage.asset_paths import (
    absolute,
    asset_paths,
    change_asset_paths,
    evaluated,
    is_packaged,
    outer_file,
    unmarked,
)
from botrail_usd.usd.stage.dependencies import Dependency, SourceFiles, dependencies, follow, stage_variables
from botrail_usd.usd.stage.exporting import TEXT_HEADER, export
from botrail_usd.usd.stage.layer_files import LayerFiles, layer_name
from botrail_usd.usd.stage.opening import package_anchor
from botrail_usd.usd.stage.save_batch import SaveBatch, has_comments
from botrail_usd.usd.stage.stage_copy import copied, has_content, with_session
from botrail_usd.usd.stage.url_map import unlinked
from botrail_usd.usd.stage.usdz import asset_bytes, package_members, zip_files

# Opens the draft of a file, given by its name relative to the new root layer's folder.
_Opener = Callable[[str], AbstractContextManager[Path]]


class Collector:
    """Plans where each file goes, and writes it there.

    A file in or below the root layer's folder keeps its place. The others go below `external`, where they keep their
    places among each other. A layer that has no edits, and none of whose paths must change, is copied to the byte.
    A *location* is a resolved path or the identifier of a layer in memory; a *name* is a path in the new folder.
    """

    def __init__(self, stage: Usd.Stage, files: LayerFiles, batch: SaveBatch, *, keep_urls: bool = False) -> None:
        """With `keep_urls`, what a URL names is not taken along, even if the URL map finds it."""
        self._keep_urls = keep_urls
        self._stage = stage
        self._files = files
        self._batch = batch
        self._root = stage.GetRootLayer()
        self._package = outer_file(self._root.realPath) if is_packaged(self._root) else None
        self._found = dependencies(stage, follow_urls=not keep_urls)
        self._names: dict[str, str] = {}
        self._missing: dict[str, None] = {}

    def write(self, file: Path) -> None:
        if file.suffix == ".usdz":
            self._write_package(file)
        else:
            self._write_folder(file)
        if self._missing:
            self._batch.notes.append(f"{file}: not found, so left as they are written: {', '.join(self._missing)}")

    def _write_folder(self, file: Path) -> None:
        sources = SourceFiles(self._stage)
        folder = file.resolve().parent

        def opener(name: str) -> AbstractContextManager[Path]:
            refuse_input(folder / name, sources)
            return self._batch.writing(folder / name, named_by_user=name == file.resolve().name)

        self._plan(file.resolve().name)
        self._write_files(opener, folder)

    def _write_package(self, file: Path) -> None:
        is_own = self._package is not None and self._package.resolve() == file.resolve()
        members = package_members(self._package) if self._package else []
        root_name = members[0] if members else Path(self._root.realPath).name or f"{file.stem}.usdc"
        self._plan(root_name)
        with self._batch.writing(file, named_by_user=True) as draft, tempfile.TemporaryDirectory() as scratch:
            # The files are numbered on disk, so that no name in a package leads out of the folder.
            packed: dict[str, Path] = {}

            def opener(name: str) -> AbstractContextManager[Path]:
                packed[name] = Path(scratch, f"{len(packed)}{PurePosixPath(name).suffix}")
                return nullcontext(packed[name])

            self._write_files(opener, None)
            # A package that is saved in place keeps the files that no layer names.
            for name in members if is_own else ():
                if name not in packed:
                    _copy(Ar.JoinPackageRelativePath(str(self._package), name), opener(name))
            zip_files(packed, draft)

    def _plan(self, root_name: str) -> None:
        targets = [target for _, by_path in self._found for target in by_path.values() if target.location]
        locations = dict.fromkeys(self._whole(each) for target in targets for each in (target.location, *target.files))
        locations.pop(self._location(self._root), None)
        in_memory = [each for each in locations if Sdf.Layer.IsAnonymousLayerIdentifier(each)]
        at_home = {each: self._name_at_home(each) for each in locations if each not in in_memory}
        self._names = {each: name for each, name in at_home.items() if name}
        if root_name in self._names.values():
            raise BotrailError(f"{root_name}: the cell refers to another file of that name; choose another name")
        external = "external"
        while any(PurePosixPath(name).parts[0] == external for name in self._names.values()):
            external += "_"
        outside = [Path(each) for each, name in at_home.items() if not name]
        for drive in dict.fromkeys(path.anchor for path in outside):
            paths = [path for path in outside if path.anchor == drive]
            common = os.path.commonpath([path.parent for path in paths])
            for path in paths:
                self._names[str(path)] = PurePosixPath(
                    external, drive.strip(":/\\"), path.relative_to(common)
                ).as_posix()
        for number, identifier in enumerate(in_memory, 1):
            self._names[identifier] = f"{external}/in_memory_{number}.usda"
        self._names[self._location(self._root)] = root_name

    def _location(self, layer: Sdf.Layer) -> str:
        return unlinked(layer.realPath or layer.identifier)

    def _whole(self, location: str) -> str:
        """The location that is copied for this one. Another package goes whole, with all that is in it."""
        outer, inner = Ar.SplitPackageRelativePathOuter(location)
        if inner and Path(outer) == self._package:
            return str(Ar.JoinPackageRelativePath(outer, Ar.SplitPackageRelativePathOuter(inner)[0]))
        return str(outer)

    def _name_at_home(self, location: str) -> str | None:
        """The name of a file in the root layer's own folder or package."""
        if self._package:
            return str(Ar.SplitPackageRelativePathOuter(location)[1]) or None
        home = Path(self._location(self._root)).parent
        if self._root.realPath and Path(location).is_relative_to(home):
            return Path(location).relative_to(home).as_posix()
        return None

    def _write_files(self, opener: _Opener, folder: Path | None) -> None:
        """A file that is in its place in `folder` already is not written."""
        layers: dict[str, Sdf.Layer] = {}
        for layer, _ in self._found:
            location = self._location(layer)
            if layer != self._root and (location != self._whole(location) or location.endswith(".usdz")):
                if self._files.is_edited(layer):
                    raise BotrailError(f"{location}: has edits, but is packed in a .usdz of its own; flatten the cell")
            # One file may be both a private sublayer and a shared reference.
            elif location not in layers or self._files.is_edited(layer):
                layers[location] = layer
        root = self._location(self._root)
        targets = [target for _, by_path in self._found for target in by_path.values()]
        patterns = {target.location for target in targets if target.location not in target.files}
        for location in dict.fromkeys([root, *self._names]):
            name = self._names[location]
            rewritten = self._rewritten(layers[location], name) if location in layers else None
            source = self._root_file() if location == root else location
            if rewritten:
                content = asset_bytes(source) or b""
                as_text = content.startswith(TEXT_HEADER)
                if self._package and as_text and has_comments(content):
                    self._batch.commented_packages.add(self._package.resolve())
                with opener(name) as draft:
                    export(rewritten, draft, as_text=as_text)
            elif location not in patterns and not (folder and (folder / name).resolve() == Path(location).resolve()):
                _copy(source, opener(name))

    def _root_file(self) -> str:
        if self._package:
            return str(Ar.JoinPackageRelativePath(str(self._package), package_members(self._package)[0]))
        return self._location(self._root)

    def _rewritten(self, layer: Sdf.Layer, name: str) -> Sdf.Layer | None:
        """A copy of the layer for its new place, or None if its file will do as it is."""
        copy = copied(layer)
        differs = layer.anonymous or self._files.is_edited(layer)
        if layer == self._root:
            copy = with_session(self._stage, copy)
            differs |= has_content(self._stage.GetSessionLayer())
            differs |= PurePosixPath(self._root_file().rstrip("]")).suffix != PurePosixPath(name).suffix
        differs |= self._files.has_changed(outer_file(layer.realPath)) or not outer_file(layer.realPath).exists()
        targets = next(by_path for each, by_path in self._found if each == layer)
        anchor = package_anchor(layer)
        spellings = {absolute(asset, anchor): asset for asset in asset_paths(anchor)} if anchor else {}

        def moved(asset: str) -> str:
            nonlocal differs
            if self._keep_urls and is_url(evaluated(asset, stage_variables(self._stage))):
                return unmarked(asset)
            # The session's paths are not among the root layer's own.
            target = targets.get(asset) or follow(evaluated(asset, stage_variables(self._stage)), layer)
            if unmarked(asset) in spellings:
                asset = spellings[unmarked(asset)]
                target = target._replace(written=asset)
            new = self._path_to(target, unmarked(asset), layer, name)
            differs |= new != unmarked(asset)
            return new

        change_asset_paths(copy, moved)
        return copy if differs else None

    def _path_to(self, target: Dependency, asset: str, layer: Sdf.Layer, name: str) -> str:
        """How the layer, once it is at `name`, is to write `asset`."""
        if not target.location:
            self._missing[f"{asset} in {layer_name(layer)}"] = None
            return asset
        whole = self._whole(target.location)
        inner = target.location[len(whole.rstrip("]")) :].strip("[]")
        folder = posixpath.dirname(name)
        written, arguments = Sdf.Layer.SplitIdentifier(unmarked(target.written))
        if (
            posixpath.normpath(posixpath.join(folder, Ar.SplitPackageRelativePathOuter(written)[0]))
            == self._names[whole]
        ):
            return asset
        path = posixpath.relpath(f"/{self._names[whole]}", f"/{folder}")
        path = path if path.startswith("../") else f"./{path}"
        return str(Sdf.Layer.CreateIdentifier(Ar.JoinPackageRelativePath(path, inner), arguments))


def _copy(location: str, opened: AbstractContextManager[Path]) -> None:
    with opened as draft:
        content = asset_bytes(location)
        if content is None:
            raise OSError(f"{location} cannot be read")
        draft.write_bytes(content)
