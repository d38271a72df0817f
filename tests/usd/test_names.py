from hypothesis import given, settings
from hypothesis import strategies as st
from pxr import Sdf

from botrail_usd.usd.core.names import GEOMETRY_CHILD, from_identifier, to_identifier

pieces = (
    st.sampled_from(["_", "x", "_x", "002D", "_x002D_", "-", "7", "棚", "é", " ", GEOMETRY_CHILD]) | st.characters()
)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(pieces, min_size=1, max_size=6).map("".join))
def test_any_name_round_trips(name):
    identifier = to_identifier(name)
    assert Sdf.Path.IsValidIdentifier(identifier)
    assert identifier != GEOMETRY_CHILD
    assert from_identifier(identifier) == name


def test_plain_names_stay_as_they_are():
    for name in ("belt", "arm_x10_left", "Förderband"):
        assert to_identifier(name) == from_identifier(name) == name
