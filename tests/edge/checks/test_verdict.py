import math

from hypothesis import given
from hypothesis import strategies as st

from edge.checks.verdict import Finding, decide

HELD = st.sampled_from(["reject", "review", "uninspected"])
NUMBERS = st.floats(allow_nan=True, allow_infinity=True)
FIGURES = st.fixed_dictionaries(
    {}, optional={"score": NUMBERS, "own": st.tuples(NUMBERS), "gate": st.just(2)}
)


def findings(outcomes):
    return st.builds(
        Finding, outcomes, st.text(max_size=3), st.just("why"), FIGURES, casts_doubt=st.booleans()
    )


@given(
    st.dictionaries(st.sampled_from("abc"), findings(st.just("pass") | HELD)),
    st.lists(findings(HELD), max_size=2),
)
def test_a_pass_needs_every_check_and_no_objection(found, objections):
    verdict = decide(found, objections)
    numbers = [
        n for f in found.values() for n in (f.figures.get("score", 0), *f.figures.get("own", ()))
    ]
    earned = found and not objections and {each.outcome for each in found.values()} == {"pass"}
    assert (verdict.outcome == "pass") == bool(earned and all(map(math.isfinite, numbers)))
    assert verdict.outcome == "pass" or verdict.gate is None
    assert list(verdict.checks) == list(found)


def test_the_gravest_finding_gives_the_reason():
    order = [
        Finding("uninspected", "station_fault", "lamp"),
        Finding("uninspected", "no_part", ""),
        Finding("review", "not_whole", "", casts_doubt=True),
        Finding("reject", "off_shade", ""),
        Finding("review", "patch", ""),
    ]
    for first in range(len(order)):
        found = {each.code: each for each in reversed(order[first:])}
        verdict = decide(found, [Finding("reject", "too_long", "")])
        assert (verdict.code, verdict.fault) == (order[first].code, None if first else "lamp")
