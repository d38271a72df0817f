"""Cells of several layers, for the tests of saving."""

import resource
from contextlib import contextmanager

PROGRAM = """def Scope "main" (prepend apiSchemas = ["BotrailProgramAPI"]) {
    def Scope "wait" (prepend apiSchemas = ["BotrailStepAPI"]) {
        string botrail:step:transition = 'elapsed(0.2)'
    }
}"""
PRODUCT = """def Xform "product" (variants = { string size = "big" }; prepend variantSets = "size") {
    variantSet "size" = {
        "big" {
            def Cube "big" {}
        }
        "small" (prepend references = @./parts/small.usda@) {
        }
    }
}"""


def layer_file(file, *prims, metadata=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    head = f'#usda 1.0\n(\ndefaultPrim = "World"\nmetersPerUnit = 1\nupAxis = "Z"\n{metadata}\n)\n'
    file.write_text(head + 'def Xform "World" {\n' + "\n".join(prims) + "\n}\n")
    return file


def layered_cell(folder):
    """A root layer over a layout and a site, with a variant set, a payload, an inactive prim and a texture."""
    layer_file(folder / "parts/small.usda", 'def Cube "small" {}')
    layer_file(folder / "parts/rack.usda", 'def Cube "shelf" {}', "asset label = @./label.png@")
    (folder / "parts/label.png").write_bytes(b"a picture")
    layer_file(folder / "site/site.usda", "# Surveyed in May.", 'def Cube "column" {}')
    layer_file(folder / "layout.usda", 'def Cube "fence" {}', metadata="subLayers = [@./site/site.usda@ (offset = 3)]")
    return layer_file(
        folder / "cell.usda",
        PRODUCT,
        PROGRAM,
        'def "rack" (prepend payload = @./parts/rack.usda@) {}',
        'def Cube "spare" (active = false) {}',
        metadata="subLayers = [@./layout.usda@]",
    )


def contents(folder):
    """Every file and folder below `folder`, hidden ones too."""
    return {str(each.relative_to(folder)): each.is_file() and each.read_bytes() for each in sorted(folder.rglob("*"))}


def changed(before, folder):
    after = contents(folder)
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def layer_of(scene, name):
    return next(layer for layer in scene.stage.GetUsedLayers() if name in layer.identifier)


def add_crate(scene, name="crate", layer=None):
    with scene.edit(layer):
        scene.add_box(name, (0.1, 0.1, 0.1))


@contextmanager
def file_size_limit(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
