"""One edit of a layer as data, so that it can be undone, redone, and made again on a newer version of the file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pxr import Sdf, Usd

from botrail_usd.usd.core.specs import Write
from botrail_usd.usd.stage.hidden_edits import hidden_edits
from botrail_usd.usd.stage.journal import Journal, copy_prim


@dataclass(frozen=True, eq=False)
class LayerChange:
    """The prims and properties that an edit changed.

    Attributes:
        label: What the edit did, in a few words.
        file: The layer's file, or nothing for a root layer in memory.
        before: Holds the specs as they were.
        after: Holds them as the edit left them.
        paths: The specs that differ, each prim before what it holds.
        covered: For each attribute that the change overrides, the values that other layers had for it.
    """

    label: str
    file: str
    before: Sdf.Layer
    after: Sdf.Layer
    paths: tuple[Sdf.Path, ...]
    covered: dict[Sdf.Path, list[Any]]

    @classmethod
    def from_journal(cls, label: str, stage: Usd.Stage, layer: Sdf.Layer, journal: Journal) -> "LayerChange":
        """What has been written to the layer since the journal was begun."""
        tops = Sdf.Path.RemoveDescendentPaths(journal.paths)
        before = Sdf.Layer.CreateAnonymous()
        after = Sdf.Layer.CreateAnonymous()
        for top in filter(layer.GetPrimAtPath, tops):
            copy_prim(layer, top, before)
            copy_prim(layer, top, after)
        journal.undo(before)
        found: list[Sdf.Path] = []
        for top in tops:
            for version in (before, after):
                if version.GetPrimAtPath(top):
                    version.Traverse(top, found.append)
        specs = {path for path in found if path.IsPrimPath() or path.IsPrimPropertyPath()}
        paths = sorted(path for path in specs if _fields(before, path) != _fields(after, path))
        attributes = [path for path in paths if path.IsPropertyPath()]
        # A new type, such as that of a point instancer that is taken apart, overrides all that the prim had.
        for path in filter(Sdf.Path.IsPrimPath, paths):
            if (_fields(after, path) or {}).get("typeName") and (prim := stage.GetPrimAtPath(path)):
                attributes += [attribute.GetPath() for attribute in prim.GetAuthoredAttributes()]
        covered = {path: _other_values(stage, layer, path) for path in attributes}
        return cls(label, layer.realPath, before, after, tuple(paths), covered)

    def inverse(self) -> "LayerChange":
        return replace(self, before=self.after, after=self.before)

    def undoes(self, other: "LayerChange") -> bool:
        return self.before is other.after

    def write(self, layer: Sdf.Layer, journal: Journal) -> None:
        """Makes the change in a layer. All else in that layer stays as it is."""
        for path in self.paths:
            journal.before_change(layer, path.GetPrimPath())
            if self.after.GetObjectAtPath(path):
                self._write_spec(layer, path)
        for path in reversed(self.paths):
            if not self.after.GetObjectAtPath(path):
                _remove_spec(layer, path)

    def obstacle(self, stage: Usd.Stage) -> str | None:
        """Why the change cannot be made in another version of the stage, if it cannot."""
        added = [path for path in self.paths if _is_defined(self.after, path) and not _is_defined(self.before, path)]
        for path in added:
            if (prim := stage.GetPrimAtPath(path)) and prim.IsDefined():
                return f"it now has its own {path}"
        for path in dict.fromkeys(path.GetPrimPath() for path in self.paths):
            prim = stage.GetPrimAtPath(path)
            if not (prim and prim.IsDefined() and prim.IsActive()) and not any(map(path.HasPrefix, added)):
                return f"it no longer has {path}"
        return None

    def overruled(self, stage: Usd.Stage, layer: Sdf.Layer) -> Iterator[Sdf.Path]:
        """The properties that have a new value in this version of the stage, which the change would override."""
        for path, values in self.covered.items():
            is_new = _fields(layer, path) not in (_fields(self.before, path), _fields(self.after, path))
            if is_new or (stage.GetPrimAtPath(path.GetPrimPath()) and _other_values(stage, layer, path) != values):
                yield path

    def hidden(self, stage: Usd.Stage, layer: Sdf.Layer) -> list[str]:
        """Once the change is made: a message for the values that a stronger layer hides."""
        return hidden_edits(stage, [Write(layer, path, "default") for path in self.paths if path.IsPropertyPath()])

    def _write_spec(self, layer: Sdf.Layer, path: Sdf.Path) -> None:
        prim = Sdf.CreatePrimInLayer(layer, path.GetPrimPath())
        if path.IsPropertyPath():
            Sdf.CopySpec(self.after, path, layer, path)
            return
        old = _fields(self.before, path) or {"specifier": Sdf.SpecifierOver}
        new = _fields(self.after, path) or {}
        for key in old.keys() - new.keys():
            prim.ClearInfo(key)
        for key, value in new.items():
            if key not in old or old[key] != value:
                prim.SetInfo(key, value)


def _remove_spec(layer: Sdf.Layer, path: Sdf.Path) -> None:
    """A prim stays if someone else has put something in it."""
    spec = layer.GetObjectAtPath(path)
    if spec and path.IsPropertyPath():
        spec.owner.RemoveProperty(spec)
    elif spec and not (spec.properties or spec.nameChildren):
        del layer.GetPrimAtPath(path.GetParentPath()).nameChildren[path.name]


def _other_values(stage: Usd.Stage, layer: Sdf.Layer, path: Sdf.Path) -> list[Any]:
    attribute = stage.GetAttributeAtPath(path)
    specs = attribute.GetPropertyStack() if attribute else []
    return [spec.default for spec in specs if spec.layer != layer and spec.HasDefaultValue()]


def _is_defined(layer: Sdf.Layer, path: Sdf.Path) -> bool:
    prim = layer.GetPrimAtPath(path) if path.IsPrimPath() else None
    return prim is not None and bool(prim.specifier == Sdf.SpecifierDef)


def _fields(layer: Sdf.Layer, path: Sdf.Path) -> dict[str, Any] | None:
    spec = layer.GetObjectAtPath(path)
    return {key: spec.GetInfo(key) for key in spec.ListInfoKeys()} if spec else None
