"""--station: a folder here, a login over ssh, or several of either."""

import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from shadeline.output import note, report

if TYPE_CHECKING:
    from edge.app.config import StationConfig
    from export.remote import Carried, Tell

Command = Callable[..., None]
AT_ONCE = 8

_Ssh = Annotated[str, typer.Option(help="The ssh command, as in 'ssh -p 2222 -i FILE'.")]


def open_station(root: Path) -> "tuple[StationFolder, StationConfig]":
    from edge.app.config import load_config

    station = StationFolder.existing(root)
    return station, load_config(station.config)


@dataclass(frozen=True)
class at_stations:
    """Gives a command that is written for a folder here the --station and --ssh of them all.

    Over ssh the same command runs there. Every path that it names is sent, but for `writes`.
    """

    several: bool = False
    asks: bool = False  # It may put a question.
    # The paths that it writes, each with patterns for those of a folder's files that it must see
    writes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    suffix: str = ""  # Of its file, where several stations write into one folder
    prepare: Callable[[Path], None] | None = None  # Makes way for an output, which is then not sent
    typed: Callable[[], str] | None = None  # Asked here, and given to its standard input

    def __call__(self, command: Command) -> Command:
        own = dict(inspect.signature(command).parameters)

        @wraps(command)
        def dispatch(
            context: typer.Context, station: list[str] | None, ssh: str, **rest: Any
        ) -> None:
            stations = list(dict.fromkeys(station or ()))
            if len(stations) > 1 and not self.several:
                raise InputError(f"{context.info_name} takes one --station; run it for each")
            if len(stations) > 1:
                raise typer.Exit(_Call(self, context, rest, ssh).at_each(stations))
            if stations and "@" in stations[0] and _is_login(stations[0]):
                raise typer.Exit(_Call(self, context, rest, ssh).at_login(stations[0]))
            command(station=Path(stations[0]) if stations else None, **rest)

        more = " Repeat it for more." * self.several
        option = typer.Option(
            metavar="DIR|USER@HOST", help=f"The station's folder, or its login over ssh.{more}"
        )
        own["station"] = own["station"].replace(annotation=Annotated[list[str] | None, option])
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters = [
            inspect.Parameter("context", kind, annotation=typer.Context),
            *(each.replace(kind=kind) for each in own.values()),
            inspect.Parameter("ssh", kind, default="ssh", annotation=_Ssh),
        ]
        dispatch.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        dispatch.__annotations__ = {each.name: each.annotation for each in parameters}
        return dispatch


def _is_login(station: str) -> bool:
    from export.remote import parse_station

    return parse_station(station) is not None


@dataclass(frozen=True)
class _Call:
    """A command as it was typed, to be run by another process."""

    way: at_stations
    context: typer.Context
    values: dict[str, Any]
    ssh: str

    @property
    def _is_piped(self) -> bool:
        return any(str(path) == "-" for _, path in self._paths(self.values))

    def at_login(self, station: str) -> int:
        with tempfile.TemporaryFile() as typed:
            stdin: Any = None if self._is_piped or self.way.asks else subprocess.DEVNULL
            if self.way.typed:
                typed.write(self.way.typed().encode())
                typed.seek(0)
                stdin = typed
            return self._run(station, self.values, stdin, self._print, self._print_error)

    def at_each(self, stations: list[str]) -> int:
        """All at once. One that fails holds up no other, and each line names its station."""
        from concurrent.futures import ThreadPoolExecutor

        if self._is_piped:
            raise InputError("standard input cannot go to several stations; name a file")
        worst, width, as_json = 0, max(map(len, stations)), self.values["as_json"]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            answers = pool.map(self._answer, stations, self._values_for_each(stations))
            for station, (status, out, errors) in zip(stations, answers, strict=True):
                worst, label = max(worst, 2 if status < 0 else status), f"{station:{width}}"
                for line in out:
                    if line.startswith('{"') or not as_json:
                        values = json.loads(line) if as_json else {}
                        report(as_json, {**values, "station": station}, f"{label}  {line}")
                failed = errors and (status not in (0, 1) or (status and not out))
                failure = errors.pop().removeprefix("shadeline: ") if failed else None
                for line in errors:
                    note(f"{label}  {line}")
                if failure:
                    values = {"station": station, "error": failure}
                    report(as_json, values, f"{label}  FAILED: {failure}")
        return worst

    def _values_for_each(self, stations: list[str]) -> list[dict[str, Any]]:
        """An output is then a folder, with a file named after each station."""
        written = {name: self.values[name] for name in self.way.writes if self.values[name]}
        labels = [re.sub(r"[^\w.-]+", "-", each.split("@")[-1]).strip("-.") for each in stations]
        if written and len({label.casefold() for label in labels}) < len(labels):
            raise InputError("two of these stations would write the same file; run them apart")
        for folder in written.values():
            if folder.is_file() or folder.suffix == self.way.suffix:
                raise InputError(f"for several stations, -o is a folder; {folder} names a file")
            folder.mkdir(parents=True, exist_ok=True)
        return [
            self.values | {name: at / f"{label}{self.way.suffix}" for name, at in written.items()}
            for label in labels
        ]

    def _answer(self, station: str, values: dict[str, Any]) -> tuple[int, list[str], list[str]]:
        out: list[str] = []
        errors: list[str] = []
        try:
            status = self._run(station, values, subprocess.DEVNULL, out.append, errors.append)
        except (InputError, OSError) as error:
            status, errors = 2, [*errors, str(error)]
        return status, "".join(out).splitlines(), "".join(errors).splitlines()

    def _run(
        self, station: str, values: dict[str, Any], stdin: Any, out: "Tell", err: "Tell"
    ) -> int:
        from export.remote import connect, parse_station

        if (remote := parse_station(station)) is None:
            done = subprocess.run(
                [sys.executable, "-m", "shadeline", *self._words(station, values, {})],
                stdin=stdin,
                capture_output=True,
                encoding="utf-8",
                env=os.environ | {"PYTHONUTF8": "1"},
            )
            out(done.stdout)
            err(done.stderr)
            return done.returncode
        caller = "terminal" if stdin is None and sys.stdin.isatty() else "script"
        with connect(remote, self.ssh) as link, link.carrying(self._carried(values)):
            return link.run(
                self._words(remote.folder, values, link.places), caller, stdin, out, err
            )

    def _print(self, line: str) -> None:
        if line.startswith('{"') or not self.values["as_json"]:  # A login script may greet.
            typer.echo(line, nl=False)

    @staticmethod
    def _print_error(text: str) -> None:
        typer.echo(text, nl=False, err=True)

    @staticmethod
    def _paths(values: dict[str, Any]) -> list[tuple[str, Path]]:
        given = ((name, one) for name, value in values.items() for one in _each(value))
        return [(name, one) for name, one in given if isinstance(one, Path)]

    def _carried(self, values: dict[str, Any]) -> "list[Carried]":
        from export.remote import Carried

        carried = []
        for name, path in self._paths(values):
            patterns = self.way.writes.get(name)
            if patterns is not None and self.way.prepare:
                self.way.prepare(path)
                carried.append(Carried(path, [], comes_back=True))
            elif patterns is not None and path.is_dir():
                seen = [file for each in patterns for file in path.glob(each) if file.is_file()]
                carried.append(Carried(path, seen, comes_back=True))
            elif patterns is not None or str(path) != "-":
                sent = [path] if path.exists() else []
                carried.append(Carried(path, sent, comes_back=patterns is not None))
        return carried

    def _words(self, folder: str, values: dict[str, Any], places: dict[Path, str]) -> list[str]:
        options, names = [*self.context.command_path.split()[1:], f"--station={folder}"], []
        for each in self.context.command.params:
            value = values.get(str(each.name))
            texts = [str(places.get(one, one)) for one in _each(value) if one is not None]
            if each.param_type_name == "argument":
                names += texts
            elif isinstance(value, bool):
                options += (each.opts if value else each.secondary_opts)[:1]
            else:
                options += [f"{each.opts[0]}={text}" for text in texts]
        # Names come after --, where none can be taken for an option.
        return [*options, "--", *names]


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]
