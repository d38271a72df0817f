import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botrail_usd import BotrailError, seq
from botrail_usd.cell.program_text import expect_action, expect_condition, from_text, to_text
from botrail_usd.cell.terms import Action, Term

quick = settings(derandomize=True, deadline=None, max_examples=150)
names = st.text(min_size=1, max_size=8)
numbers = st.floats(1e-6, 1e6)
conditions = st.recursive(
    st.builds(seq.signal, names, st.booleans()) | st.builds(seq.elapsed, numbers) | st.just(seq.done()),
    lambda inner: st.builds(seq.all_of, inner, inner) | st.builds(seq.any_of, inner),
    max_leaves=5,
)
actions = st.one_of(
    st.builds(seq.ramp, st.dictionaries(names, numbers, min_size=1), numbers, st.none() | names),
    st.builds(seq.attach, names, st.none() | names, st.none() | st.lists(names), st.none() | names),
    st.builds(seq.set_signal, names, st.booleans()),
    st.builds(seq.untrack, st.none() | names),
)


@quick
@given(actions | conditions)
def test_any_term_survives_as_text(term):
    expect = expect_action if isinstance(term, Action) else expect_condition
    assert from_text(to_text(term), expect, "/step") == term


def test_text_reads_as_python_does():
    assert (
        to_text(seq.all_of(seq.signal("eye", False), seq.elapsed(0.5))) == 'all_of(signal("eye", False), elapsed(0.5))'
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('signal("eye"', "never closed"),
        ('sginal("eye")', "did you mean 'signal'"),
        ("signal(eye)", "name in quotes"),
        ('seq.signal("eye")', "no prefix"),
        ('start("belt")', "expected a condition"),
        ("elapsed(-1)", "zero or more"),
        ("elapsed(1e999)", "finite"),
        ("elapsed()", "seconds"),
        ("all_of()", "one or more"),
        ("any_of(" * 60 + "done()" + ")" * 60, "nest"),
    ],
)
def test_bad_text_names_the_prim_and_the_cause(text, cause):
    with pytest.raises(BotrailError, match=f"/cell/step.*{cause}"):
        from_text(text, expect_condition, "/cell/step")


def test_text_is_never_evaluated(tmp_path):
    with pytest.raises(BotrailError):
        from_text(f"start(open({str(tmp_path / 'made')!r}, 'w'))", expect_action, "/step")
    assert not list(tmp_path.iterdir())


@quick
@given(st.lists(st.sampled_from([*seq.__all__, *"(),[]{}:*=-\\\0 ", '"a"', "1", "None", "1j", "9" * 400]), max_size=9))
def test_malformed_text_gives_only_our_error(pieces):
    try:
        term = from_text("".join(pieces), lambda term: term, "/step")
    except BotrailError as error:
        assert "/step" in str(error)
    else:
        assert isinstance(term, Term)
