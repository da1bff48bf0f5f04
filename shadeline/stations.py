"""The options that name a station, here or over ssh, and those that change a specification."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, Literal

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder

if TYPE_CHECKING:
    from edge.app.config import StationConfig
    from edge.checks.specification import Specification

Values = dict[str, Any]

Folder = Annotated[Path, typer.Option(metavar="DIR", help="The station's folder.")]
Station = Annotated[
    str,
    typer.Option(metavar="DIR|USER@HOST", help="The station's folder, or its login over ssh."),
]
Pictures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write a picture of each, with its flaws marked.")
]
Ssh = Annotated[str, typer.Option(help="The ssh command, as in 'ssh -p 2222 -i FILE'.")]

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


def open_station(root: str | Path) -> "tuple[StationFolder, StationConfig]":
    from edge.app.config import load_config

    station = StationFolder.existing(Path(root))
    return station, load_config(station.config)


def at_station(
    context: typer.Context, here: Callable[[], list[Values]], stdin: BinaryIO | None = None
) -> list[Values]:
    """What `here` gives; or, if --station is a login, the same command's JSON lines there."""
    from export.remote import parse_station

    given = context.params
    if not (remote := parse_station(given["station"])):
        return here()
    options, names = context.command_path.split()[1:], []
    for each in context.command.params:
        value = given[str(each.name)]
        if each.name in ("station", "ssh", "as_json", "output") or value is None:
            continue
        if each.param_type_name == "argument":
            names.append("-" if stdin else value)
        elif isinstance(value, bool):
            options.append((each.opts if value else each.secondary_opts)[0])
        else:
            values = value if isinstance(value, list | tuple) else [value]
            options += [f"{each.opts[0]}={one}" for one in values]
    return remote.run(
        options, names, given["ssh"], stdin, may_be_empty=context.info_name in ("list", "export")
    )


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
