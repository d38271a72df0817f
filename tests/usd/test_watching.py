import pytest

import botrail_usd as bt
from botrail_usd.api.scene.base import document_of
from botrail_usd.usd.stage.watching import WatchedStage


def test_a_changed_sublayer_is_read_again_and_edits_in_memory_stay(tmp_path):
    part, root = tmp_path / "part.usda", tmp_path / "cell.usda"
    part.write_text('#usda 1.0\ndef Xform "World" {\ndef Cube "old" {}\n}\n')
    root.write_text('#usda 1.0\n(\ndefaultPrim = "World"\nsubLayers = [@./part.usda@]\n)\n')
    scene = bt.Scene.open(root)
    scene.add_box("unsaved", size=(1, 1, 1), position=(0, 0, 5))
    files = WatchedStage(document_of(scene))
    first = files.read()
    assert not files.changed()

    part.write_text("#usda 1.0\ndef {")
    assert files.changed()
    with pytest.raises(bt.BotrailError, match=r"part\.usda"):
        files.read()

    part.write_text('#usda 1.0\ndef Xform "World" {\ndef Cube "newer" {}\n}\n')
    assert files.changed()
    second = files.read()
    assert {prim.GetName() for prim in second.stage.Traverse()} == {"World", "newer", "unsaved"}
    assert {prim.GetName() for prim in first.stage.Traverse()} == {"World", "old", "unsaved"}
