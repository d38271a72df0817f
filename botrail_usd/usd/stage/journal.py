"""Takes back what a refused call has written."""

from typing import NamedTuple

from pxr import Sdf


class _SavedPrim(NamedTuple):
    """One prim as it was. `saved` holds its copy, or is None if there was no such prim."""

    layer: Sdf.Layer
    path: Sdf.Path
    saved: Sdf.Layer | None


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
            if path != Sdf.Path.absoluteRootPath:
                Sdf.CreatePrimInLayer(saved, path)
            Sdf.CopySpec(layer, path, saved, path)
        self._entries.append(_SavedPrim(layer, path, saved))
        self._covered.add(path)

    def undo(self) -> None:
        for layer, path, saved in reversed(self._entries):
            if saved is not None:
                # The copy would otherwise put a deleted child after those that are left.
                if prim := layer.GetPrimAtPath(path):
                    prim.nameChildren.clear()
                Sdf.CopySpec(saved, path, layer, path)
            elif layer.GetPrimAtPath(path):
                del layer.GetPrimAtPath(path.GetParentPath()).nameChildren[path.name]
