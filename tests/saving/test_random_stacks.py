"""Random layer stacks, edited in random layers."""

import os
import random
import shutil
import warnings

import pytest
from layered_cells import changed, contents, layer_file
from pxr import Sdf, Usd

import botrail_usd as bt

FOLDERS = ("", "a", "a/b", "c [1]", "../shared é")


def random_stack(rng, home):
    """Each layer is a sublayer of one or two before it. Returns the files, the root layer first."""
    files = [home / "cell.usda"]
    for number in range(rng.randint(1, 5)):
        name = f"layer{number}{rng.choice(['.usda', '.usdc', '.usd'])}"
        files.append(type(home)(os.path.normpath(home / rng.choice(FOLDERS) / name)))
    children = {file: [] for file in files}
    for index, file in enumerate(files[1:], 1):
        for parent in {rng.choice(files[:index]) for _ in range(2)}:
            children[parent].append(file)
    asset = layer_file(home / "parts/asset.usda", 'def Cube "top" {}')
    for number, file in enumerate(files):
        to_asset = f"@./{os.path.relpath(asset, file.parent)}@"
        paths = [f"@./{os.path.relpath(each, file.parent)}@ (offset = {rng.randint(0, 2)})" for each in children[file]]
        text = layer_file(
            file.with_name("text.usda"),
            f'def Cube "box{number}" {{\ndouble wear.timeSamples = {{ 1: 2 }}\n}}',
            f'def "asset{number}" (prepend {rng.choice(["references", "payload"])} = {to_asset}) {{}}',
            f'def Cube "spare{number}" (active = false) {{}}',
            "# A remark." * rng.randint(0, 1),
            metadata=f"subLayers = [{', '.join(paths)}]",
        )
        if file.suffix == ".usda" or (file.suffix == ".usd" and rng.random() < 0.5):
            text.rename(file)
        else:
            Sdf.Layer.OpenAsAnonymous(str(text)).Export(str(file))
            text.unlink()
    return files


def random_edit(rng, scene, number, asset):
    boxes = [name for name in scene.obstacle_names if "/" not in name]
    edits = [lambda: scene.add_box(f"new{number}", (1, 2, 3)), lambda: scene.load_usd(asset, f"loaded{number}")]
    if boxes:
        box = rng.choice(boxes)
        edits += [lambda: scene.set_obstacle_pose(box, (number, 1, 0)), lambda: scene.remove_obstacle(box)]
        edits += [lambda: scene.set_physics(box, mass=1 + number, friction=rng.random())]
    rng.choice(edits)()


def composed(scene):
    """Composed anew: a running stage does not reorder prims when a weaker layer comes to name them."""
    stage = Usd.Stage.Open(scene.stage.GetRootLayer(), scene.stage.GetSessionLayer())
    return [
        (
            str(prim.GetPath()),
            prim.GetTypeName(),
            prim.IsActive(),
            prim.GetAppliedSchemas(),
            [(each.GetName(), each.Get(), each.GetTimeSamples()) for each in prim.GetAuthoredAttributes()],
            [(each.GetName(), each.GetTargets()) for each in prim.GetAuthoredRelationships()],
        )
        for prim in stage.TraverseAll()
    ]


@pytest.mark.parametrize("seed", range(40))
def test_the_saved_stack_composes_as_the_edited_one(tmp_path, seed):
    warnings.simplefilter("ignore", bt.BotrailWarning)
    rng, project = random.Random(seed), tmp_path / "project"
    files = random_stack(rng, project / "home")
    scene = bt.Scene.open(files[0])
    for turn in range(2):
        before, edited = contents(project), set()
        for number in range(rng.randint(0, 4)):
            layer = rng.choice([*files, "session"])
            with scene.edit(layer):
                random_edit(rng, scene, 10 * turn + number, project / "home/parts/asset.usda")
            edited.add(files[0] if layer == "session" else layer)
        scene.collect(tmp_path / f"collected{turn}/cell.usda")
        report = scene.save()
        assert composed(bt.Scene.open(files[0])) == composed(scene)
        assert set(report.written) <= edited | {files[0]} if turn else set(report.written) <= edited
        assert {project / name for name in changed(before, project)} == {*report.written, *report.kept.values()}
        for file in report.written:
            old = before[str(file.relative_to(project))]
            assert file.read_bytes()[:5] == old[:5]
            assert b"private" not in file.read_bytes()
            assert (report.kept[file].read_bytes() == old) if b"# A remark." in old else file not in report.kept
    expected = composed(scene)
    shutil.rmtree(project)
    assert composed(bt.Scene.open(tmp_path / "collected1/cell.usda")) == expected
