"""Variables, and the expressions that read them."""

import math
import statistics

import pytest
from builders import belt_scene, where
from hypothesis import given, settings
from hypothesis import strategies as st

import botrail_usd as bt
from botrail_usd import seq


def value_of(text, n=7):
    scene = bt.Scene()
    scene.define_variable("n", n)
    scene.define_variable("result")
    scene.define_signal("ready", True)
    scene.sequence("p").step("s", [seq.assign("result", text)])
    return scene.simulate_sequence("p").variable("result").value_at(0)


def draws(text, count=4000, seed=0):
    scene = bt.Scene()
    scene.define_variable("x", -1e9)
    scene.sequence("p").repeat(count).step("s", [seq.assign("x", text)], seq.elapsed(0.01))
    return [value for _, value in scene.simulate_sequence("p", seed=seed).variable("x").changes[1:]]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * n", 15),
        ("-n ** 2", -49),
        ("n / 2 + n // 2 + n % 4", 9.5),
        ("0 < n <= 7", 1),
        ("0 < n < 7", 0),
        ("ready and not n == 3", 1),
        ("false or n", 1),
        ("10 if ready else 1 / 0", 10),
        ("n > 9 and 1 / 0", 0),
        ('value("n") + signal("ready")', 8),
        ("min(n, 3, 5) + max(n, 3) + abs(-1)", 11),
        ("floor(1.5) + ceil(1.5) + round(1.4)", 4),
        ("sqrt(16) * cos(radians(60))", 2),
        ("  n\n", 7),
    ],
)
def test_an_expression_has_its_value(text, value):
    assert value_of(text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("n +", "invalid syntax"),
        ("n = 1", "invalid syntax"),
        ("n ^ 2", "cannot have this kind"),
        ("[n]", "cannot have this kind"),
        ("'text'", "cannot have this kind"),
        ("exponental(3)", "did you mean 'exponential'"),
        ("normal(3)", r"normal\(mean, standard deviation\)"),
        ("uniform(3, 2)", "low must not be above high"),
        ("nn + 1", "did you mean 'n'"),
        ("sqrt(-n)", r"sqrt\(-7\) has no value"),
        ("n % 0", "divides by zero"),
        ("10 ** 400", "is too large"),
        ("1 + " * 300 + "1", "the limit is 1,000"),
        ("-" * 200 + "1", "nest more than 100 deep"),
    ],
)
def test_a_bad_expression_names_its_cause(text, cause):
    with pytest.raises(bt.BotrailError, match=cause):
        value_of(text)


WORDS = st.sampled_from(
    [
        *("n", "ready", "m", "true", "0", "1", "2.5", "-1", "1e308", "1e999", "1j", "9" * 400, "None", "...", "é"),
        *("+", "-", "*", "/", "//", "%", "**", "<", "==", "<<", "@", "~", ":=", ".", ",", "(", ")", "[", "]", "="),
        *("and", "or", "not", "if", "else", "is", "in", "for", "lambda", "await", "yield", "*", "'", '"n"', "f'{n}'"),
        *("min(", "sqrt(", "round(", "value(", "normal(", "lognormal(", "triangular(", "exponential(", "\0", "\\", "#"),
    ]
)
ATOMS = st.sampled_from(["n", "ready", "0", "-1", "0.5", "1e299", "1e-320"])


def compound(inner):
    operators = st.sampled_from(["+", "-", "*", "/", "//", "%", "**", "<", "and", "or"])
    ones = st.sampled_from(["sqrt", "round", "floor", "sin", "exponential", "-", "not"])
    twos = st.sampled_from(["min", "uniform", "normal", "lognormal"])
    return (
        st.builds("({} {} {})".format, inner, operators, inner)
        | st.builds("({} ({}))".format, ones, inner)
        | st.builds("{}({}, {})".format, twos, inner, inner)
        | st.builds("triangular({}, {}, {})".format, inner, inner, inner)
    )


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.lists(WORDS, max_size=8).map(" ".join) | st.text(max_size=20) | st.recursive(ATOMS, compound, max_leaves=6))
def test_any_text_gives_a_finite_number_or_a_botrail_error(text):
    try:
        value = value_of(text)
    except bt.BotrailError:
        return
    assert math.isfinite(value)


@pytest.mark.parametrize(
    ("text", "mean", "deviation"),
    [
        ("uniform(2, 8)", 5, math.sqrt(3)),
        ("normal(10, 2)", 10, 2),
        ("triangular(1, 2, 6)", 3, math.sqrt(21 / 18)),
        ("exponential(4)", 4, 4),
        ("lognormal(30, 6)", 30, 6),
    ],
)
def test_a_distribution_has_its_mean_and_deviation(text, mean, deviation):
    sample = draws(text)
    assert statistics.fmean(sample) == pytest.approx(mean, abs=4 * deviation / math.sqrt(len(sample)))
    assert statistics.stdev(sample) == pytest.approx(deviation, rel=0.08)


def test_a_condition_draws_once_on_entry():
    """Drawn in every scan, a chance of one in two would never keep the program waiting for a second."""
    scene = bt.Scene()
    scene.define_variable("ticks")
    scene.sequence("noise").loop().step("s", [seq.assign("ticks", "ticks + 1")], seq.elapsed(0.05))
    loop = scene.sequence("p").loop()
    loop.step("rest", [], seq.elapsed(0.1))
    loop.step("toss", [], seq.any_of(seq.expr("uniform(0, 1) < 0.5 and ticks"), seq.elapsed(1)))
    waits = [span.duration for span in scene.simulate_for(100).step_spans if span.name == "p/toss"][:-1]
    assert {round(wait, 6) for wait in waits} == {0, 1}


def test_each_program_has_a_stream_of_its_own():
    def waits_of_b(a_draws):
        scene = bt.Scene()
        for name, text in (("a", a_draws), ("b", "exponential(2)")):
            scene.sequence(name).loop().step("s", [], seq.elapsed(seq.expr(text)))
        scene.set_failures("a", 5, 1)
        spans = scene.simulate_for(100, seed=4).step_spans
        return [[span for span in spans if span.name == f"{name}/s"] for name in "ab"]

    (a, b), (other_a, other_b) = waits_of_b("exponential(2)"), waits_of_b("uniform(0, 1) + normal(3, 0.1)")
    assert b == other_b and a != other_a
    assert a[0].duration != b[0].duration


def test_a_drawn_cycle_time_is_listed_as_one_sample():
    scene = bt.Scene()
    scene.sequence("p").step("s", [], seq.elapsed(seq.expr("uniform(1, 2)")))
    assert [assumption.kind for assumption in scene.simulate_sequence("p").assumptions] == ["random"]


def test_a_number_of_an_action_is_worked_out_on_entry():
    scene = belt_scene(running=False)
    scene.define_variable("n", 1)
    loop = scene.sequence("p").repeat(3)
    loop.step("go", [seq.advance("belt", seq.expr("0.1 * n")), seq.assign("n", "n + 1")], seq.device_done("belt"))
    assert where(scene.simulate_sequence("p"), "box")[0] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("actions", "transition", "cause"),
    [
        ([seq.advance("belt", seq.expr("-n"))], None, "distance"),
        ([seq.set_override(seq.expr("n + 1"), device="belt")], None, "fraction"),
        ([], seq.elapsed(seq.expr("1 - 2 * n")), "zero or more"),
        ([seq.assign("belt", 1)], None, "variable"),
    ],
)
def test_a_value_out_of_range_is_an_error_at_its_step(actions, transition, cause):
    scene = belt_scene(running=False)
    scene.define_variable("n", 1)
    scene.sequence("p").step("bad", actions, transition)
    with pytest.raises(bt.BotrailError, match=f"bad.*{cause}"):
        scene.simulate_sequence("p")


def test_a_variable_cannot_have_the_name_of_a_lane():
    scene = belt_scene()
    with pytest.raises(bt.BotrailError, match="belt"):
        scene.define_variable("belt")


def test_a_snapshot_keeps_variables_and_draws():
    scene = bt.Scene()
    scene.define_variable("x")
    scene.sequence("p").loop().step("s", [seq.assign("x", "x + uniform(0, 1)")], seq.elapsed(0.1))
    scene.set_failures("p", 0.5, 0.2)
    with scene.open_rollout(["p"]) as live:
        live.tick(100)
        snapshot = live.snapshot()
        live.tick(300)
        first = live.variable("x")
        live.restore(snapshot)
        assert live.variable("x") < first
        live.tick(300)
        assert live.variable("x") == first
