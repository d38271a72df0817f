"""Takes back what a refused call has written."""

from typing import NamedTuple

from pxr import Sdf


class _SavedPrim(NamedTuple):
    """One prim as it was. `saved` holds its copy, or is None if there was no such prim."""

    layer: Sdf.Layer
    path: Sdf.Path
    saved: Sdf.Layer | None


def copy_prim(source: Sdf.Layer, path: Sdf.Path, target: Sdf.Layer) -> None:
    if path != Sdf.Path.absoluteRootPath:
        Sdf.CreatePrimInLayer(target, path)
    Sdf.CopySpec(source, path, target, path)


class Journal:
    """The prims that one call is about to change, each as it was before. The cost is that of those prims alone."""

    def __init__(self) -> None:
        self._entries: list[_SavedPrim] = []
        self._covered: set[Sdf.Path] = set()

    def before_change(self, layer: Sdf.Layer, path: Sdf.Path) -> None:
        """To be called before the prim at `path` is made or changed, or anything below it is."""
        if not self._covered.isdisjoint(path.GetAncestorsRange()):
            return
        while not (layer.GetPrimAtPath(path) or layer.GetPrimAtPath(path.GetParentPath())):
            path = path.GetParentPath()
        # A variant is made and deleted with the prim that has it.
        while path.IsPrimVariantSelectionPath():
            path = path.GetParentPath()
        saved = None
        if layer.GetPrimAtPath(path):
            saved = Sdf.Layer.CreateAnonymous()
            copy_prim(layer, path, saved)
        self._entries.append(_SavedPrim(layer, path, saved))
        self._covered.add(path)

    @property
    def paths(self) -> list[Sdf.Path]:
        """The prims at and below which anything may have changed."""
        return [entry.path for entry in self._entries]

    def undo(self, copy: Sdf.Layer | None = None) -> None:
        """Takes the changes back, or takes them back in a `copy` of those prims."""
        for own, path, saved in reversed(self._entries):
            layer = own if copy is None else copy
            if saved is not None:
                # The copy would otherwise put a deleted child after those that are left.
                if prim := layer.GetPrimAtPath(path):
                    prim.nameChildren.clear()
                copy_prim(saved, path, layer)
            elif layer.GetPrimAtPath(path):
                del layer.GetPrimAtPath(path.GetParentPath()).nameChildren[path.name]
