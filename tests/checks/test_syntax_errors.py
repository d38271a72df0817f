import pytest
from layered_cells import layer_file

import botrail_usd as bt

# Each is the third line of a file, with the column of its mistake.
MISTAKES = {
    b"double3 xformOp:scale = (1, 2 3)": 31,
    b'double size = "big"': 15,
    b'string note = "not closed': 26,
    b"double3 xformOp:scale = (1, 2)": 25,
    b"double3 xformOp:scale = (1, 2 \xb5m)": 31,
}


@pytest.fixture(params=MISTAKES)
def place(request, tmp_path):
    (tmp_path / "broken.usda").write_bytes(b'#usda 1.0\ndef Cube "World" {\n' + request.param + b"\n}\n")
    return f"{tmp_path / 'broken.usda'}:3:{MISTAKES[request.param]}: "


def assert_plain(message, place):
    assert "cannot be read as USD" in message
    assert place in message
    assert not any(word in message for word in ("pxr", "::", "pegtl", "sub-part", "SDF_FORMAT_ARGS", "\n"))


@pytest.mark.parametrize("read", [bt.Scene.open, bt.Robot.from_usd, lambda file: bt.Scene().load_usd(file)])
def test_a_syntax_error_has_its_place_and_no_internal_names(tmp_path, place, read):
    with pytest.raises(bt.BotrailError) as error:
        read(tmp_path / "broken.usda")
    assert_plain(str(error.value), place)


@pytest.mark.parametrize("arc", ["references", "payload", "subLayers"])
def test_so_has_one_in_another_layer(tmp_path, place, arc):
    if arc == "subLayers":
        cell = layer_file(tmp_path / "cell.usda", metadata="subLayers = [@./broken.usda@]")
    else:
        cell = layer_file(tmp_path / "cell.usda", f'def "a" ({arc} = @./broken.usda@</World>) {{}}')
    [finding] = bt.Scene.open(cell).check().findings
    assert_plain(finding.message, place)
    assert (finding.code, finding.cure) == ("missing-reference", "correct that file")


def test_a_missing_sublayer_has_a_cure(tmp_path):
    [finding] = bt.Scene.open(layer_file(tmp_path / "a.usda", metadata="subLayers = [@./b.usda@]")).check().findings
    assert finding.cure.startswith("put the file there")
