"""The options that change a specification."""

import unicodedata
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edge.core.errors import InputError

if TYPE_CHECKING:
    from edge.checks.specification import Specification

Tolerance = Annotated[float | None, typer.Option(help="For the worst zone; at first 1.")]
Formula = Annotated[
    str | None, typer.Option(help="At first de00. Or de76, cmc (2:1), or as in cmc:1.4:1.")
]
Limit = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=[MIN:]MAX", help="On dl, da, db, dc, dh, side, end or metamerism; or none."
    ),
]
Illuminants = Annotated[
    str | None, typer.Option(help="Hold the tolerance under each, as in D65,TL84,A; or none.")
]
Tone = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS=MIN:MAX[:GATE]", help="A span of L* that is wanted; or none."),
]
Customer = Annotated[str | None, typer.Option(help="Whose terms. Default: the product's own.")]
Shape = Annotated[
    Literal["taught", "any"] | None,
    typer.Option(help="At first taught; any lets parts of other shapes and sizes through."),
]
EdgeMm = Annotated[
    float | None, typer.Option(help="How far an edge may stray. At first as the samples showed.")
]
FlawLimit = Annotated[
    float | None, typer.Option(help="Times the taught surface limit, from 0.7; at first 1.")
]
SmallestFlawMm = Annotated[
    float | None, typer.Option(help="Shorter flaws do not count. At first all do.")
]
MaxPoints = Annotated[
    float | None, typer.Option(help="Of first quality, by four-point grading, in 100 m2 of a roll.")
]
Passed = Annotated[
    list[str] | None, typer.Option("--pass", metavar="CLASS", help="A class to let straight on.")
]
Rejected = Annotated[list[str] | None, typer.Option(metavar="CLASS", help="A class to reject.")]
Gated = Annotated[
    list[str] | None, typer.Option(metavar="CLASS=N", help="Send a class to gate 1, 2 or 3.")
]
CloseCall = Annotated[
    float | None, typer.Option(help="Review when the best class leads by less; at first 0.1.")
]


def typed_terms(
    passed: list[str] | None = None,
    rejected: list[str] | None = None,
    gated: list[str] | None = None,
    limit: list[str] | None = None,
    illuminants: str | None = None,
    tone: list[str] | None = None,
    **terms: object,
) -> "Specification":
    from edge.checks.specification import Specification
    from edge.checks.typed import typed_illuminants, typed_limits, typed_tones
    from edge.core.settings import checked

    given: list[tuple[str, Any]] = [(name, "pass") for name in passed or ()]
    given += [(name, "reject") for name in rejected or ()]
    for text in gated or ():
        name, _, number = text.rpartition("=")
        if not name or number not in ("1", "2", "3"):
            raise InputError(f"--gate {text} names no gate; write CLASS=1, CLASS=2 or CLASS=3")
        given.append((name, int(number)))
    routes: dict[str, Any] = {}
    for name, route in given:
        if routes.setdefault(unicodedata.normalize("NFC", name), route) != route:
            raise InputError(f"the class {name} is sent two ways; name it once")
    terms |= {"limits": typed_limits(limit or ()), "illuminants": typed_illuminants(illuminants)}
    return checked(Specification, routes=routes or None, tones=typed_tones(tone or ()), **terms)
