"""Run a command on a station over ssh, with the files that it reads and writes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from edge.core.durable import replacing
from edge.core.errors import InputError
from edge.core.workers import CALLER

DEFAULT_FOLDER = "/var/lib/shadeline"

_ADDRESS = re.compile(r"(\w[\w.-]*)@(\w[\w.-]*|\[[0-9a-fA-F:]+\])(?::(.*))?", re.ASCII)
_SSH_FAILED, _NOT_FOUND = 255, 127
# A link that drops must end in an error, not a wait for ever.
_PATIENCE = ("-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15")
_RECEIVE = 'type shadeline >&2 || exit 127; d=$(mktemp -d -p /var/tmp) && tar -xC "$d" && echo "$d"'

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Remote:
    login: str  # user@host
    folder: str


def parse_station(text: str) -> Remote | None:
    """user@host or user@host:FOLDER. None for a local folder, even one with @ in its name."""
    address = _ADDRESS.fullmatch(text)
    if address is None or Path(text).is_dir():
        return None
    user, host, folder = address.groups()
    # ssh starts in the home folder, and the quoted tilde would not be expanded.
    return Remote(f"{user}@{host.strip('[]')}", (folder or DEFAULT_FOLDER).removeprefix("~/"))


@dataclass(frozen=True)
class Carried:
    """A file or folder here that the command works on there."""

    path: Path
    sent: Sequence[Path]  # Itself, or those of its files that the command must see
    comes_back: bool


class Connection:
    """One login, for all the steps of a command."""

    def __init__(self, remote: Remote, ssh: Sequence[str]) -> None:
        self._login, self._ssh = remote.login, ssh
        self.places: dict[Path, str] = {}  # Where each carried path is on the station

    @contextmanager
    def carrying(self, carried: Sequence[Carried]) -> Iterator[None]:
        """What the command wrote comes back, also if it failed half way."""
        names = [f"{number}/{each.path.resolve().name}" for number, each in enumerate(carried)]
        with tempfile.TemporaryFile() as file:
            _pack(file, carried, names)
            scratch = self._step(_RECEIVE, file, subprocess.PIPE).decode().split()[-1]
        self.places = {c.path: f"{scratch}/{n}" for c, n in zip(carried, names, strict=True)}
        wanted = {n: c for c, n in zip(carried, names, strict=True) if c.comes_back}
        try:
            yield
        finally:
            folders, quoted = " ".join(n.partition("/")[0] for n in wanted), shlex.quote(scratch)
            send = f"echo && echo {quoted} && tar -cC {quoted} {folders} && " if wanted else ""
            with tempfile.TemporaryFile() as file:
                self._step(f"{send}rm -r {quoted}", subprocess.DEVNULL, file)
                file.seek(0)
                # A login script may have printed a greeting first.
                if any(line == f"{scratch}\n".encode() for line in iter(file.readline, b"")):
                    _unpack(file, wanted)

    def run(self, words: Sequence[str], caller: str, stdin: Any, out: Tell, err: Tell) -> int:
        """`shadeline WORDS` there, with its paths told as they are here. Gives its exit status."""
        # ssh hands one string to the far shell, so every word is quoted for that shell.
        command = f"{CALLER}={caller} PYTHONUTF8=1 {shlex.join(['shadeline', *words])}"
        with self._start(command, stdin, subprocess.PIPE) as process:
            assert process.stdout and process.stderr
            # By chunks, since a question has no line's end.
            chunks = iter(partial(os.read, process.stderr.fileno(), 65536), b"")
            errors = threading.Thread(target=self._relay, args=(chunks, err))
            errors.start()
            self._relay(iter(process.stdout), out)
            errors.join()
        if process.returncode == _SSH_FAILED:
            raise InputError(f"the link to {self._login} was lost; see shadeline status")
        return process.returncode

    def _relay(self, pieces: Iterator[bytes], tell: Tell) -> None:
        for piece in pieces:
            text = piece.decode(errors="replace")
            for here, there in self.places.items():
                if text.startswith('{"'):
                    text = text.replace(json.dumps(there)[1:-1], json.dumps(str(here))[1:-1])
                else:
                    text = text.replace(there, str(here))
            tell(text)

    def _start(self, command: str, stdin: Any, stdout: Any) -> "subprocess.Popen[bytes]":
        try:
            words = [*self._ssh, self._login, command]
            return subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
        except OSError as error:
            raise InputError(f"cannot run {self._ssh[0]!r}; install the OpenSSH client") from error

    def _step(self, command: str, stdin: Any, stdout: Any) -> bytes:
        process, login = self._start(command, stdin, stdout), self._login
        out, errors = process.communicate()
        last = errors.decode(errors="replace").strip().rpartition("\n")[2]
        if process.returncode == _SSH_FAILED:
            raise InputError(f"ssh to {login} failed ({last}); check that `ssh {login}` logs in")
        if process.returncode == _NOT_FOUND:
            raise InputError(f"{login} has no shadeline command; run the installer there")
        if process.returncode:
            raise InputError(f"files cannot be passed to or from {login} ({last}); check its disk")
        return out


@contextmanager
def connect(remote: Remote, ssh: str) -> Iterator[Connection]:
    try:
        words = [*shlex.split(ssh), "-T", *_PATIENCE]
    except ValueError as error:
        raise InputError(f"--ssh {ssh} is no command ({error}); check its quotes") from error
    if os.name == "nt":  # Its ssh cannot share a login.
        yield Connection(remote, words)
        return
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "ssh"
        words += ["-S", str(socket), "-o", "ControlMaster=auto", "-o", "ControlPersist=10"]
        try:
            yield Connection(remote, words)
        finally:
            if socket.exists():
                subprocess.run([*words, "-O", "exit", remote.login], capture_output=True)


def _pack(file: IO[bytes], carried: Sequence[Carried], names: Sequence[str]) -> None:
    with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
        for each, name in zip(carried, names, strict=True):
            folder = tarfile.TarInfo(name.partition("/")[0])
            folder.type, folder.mode = tarfile.DIRTYPE, 0o700
            archive.addfile(folder)
            for path in each.sent:
                archive.add(
                    path, PurePosixPath(name, *path.relative_to(each.path).parts).as_posix()
                )
    file.seek(0)


def _unpack(file: IO[bytes], wanted: dict[str, Carried]) -> None:
    """Plain files under the paths that were named, and nothing else that a station may send."""
    sent = (path for each in wanted.values() for path in each.sent)
    gone = {path for path in sent if path.is_file()}
    with tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            parts = member.name.split("/")
            carried, inside = wanted.get("/".join(parts[:2])), parts[2:]
            plain = all(Path(part).name == part and part != ".." for part in inside)
            if carried and plain and member.isfile() and (source := archive.extractfile(member)):
                gone.discard(target := carried.path.joinpath(*inside))
                target.parent.mkdir(parents=True, exist_ok=True)
                with replacing(target, member.mode & 0o666) as copy:
                    shutil.copyfileobj(source, copy)
    for path in gone:  # The command removed it.
        with suppress(FileNotFoundError):
            path.unlink()
