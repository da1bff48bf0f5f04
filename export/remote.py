"""Run a command on a station over ssh."""

import json
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from edge.core.errors import InputError

DEFAULT_FOLDER = "/var/lib/shadeline"

_ADDRESS = re.compile(r"(\w[\w.-]*)@(\w[\w.-]*|\[[0-9a-fA-F:]+\])(?::(.*))?", re.ASCII)
_SSH_FAILED, _NOT_FOUND = 255, 127
# A link that drops must end in an error, not a wait for ever.
_PATIENCE = ("-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15")


@dataclass(frozen=True)
class Remote:
    login: str  # user@host
    folder: str

    def run(
        self,
        arguments: Sequence[str],
        last: Sequence[str],
        ssh: str,
        stdin: BinaryIO | None,
        may_be_empty: bool,
    ) -> list[dict[str, Any]]:
        """The JSON lines of `shadeline ARGUMENTS` there. The station does all its own checks."""
        # Names come `last`, after --, where none can be taken for an option.
        # ssh hands one string to the far shell, so every word is quoted for that shell.
        options = [*arguments, f"--station={self.folder}", "--json"]
        command = shlex.join(["shadeline", *options, "--", *last])
        try:
            done = subprocess.run(
                [*shlex.split(ssh), "-T", *_PATIENCE, self.login, command],
                stdin=stdin or subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
        except (FileNotFoundError, ValueError) as error:
            raise InputError(f"cannot run {ssh!r}; install the OpenSSH client") from error
        if done.returncode:
            raise InputError(self._failure(done.returncode, done.stderr))
        # A login script may print a greeting first.
        lines = [json.loads(line) for line in done.stdout.split("\n") if line.startswith('{"')]
        if not lines and not may_be_empty:
            raise InputError(f"{self.login} gave no answer; check with: shadeline status")
        return lines

    def _failure(self, code: int, errors: str) -> str:
        last = (errors.strip().splitlines() or [f"exit status {code}"])[-1]
        if code == _SSH_FAILED:
            return f"ssh to {self.login} failed ({last}); check that `ssh {self.login}` logs in"
        if code == _NOT_FOUND:
            return f"{self.login} has no shadeline command; run the installer there"
        return f"{self.login}: {last.removeprefix('shadeline: ')}"


def parse_station(text: str) -> Remote | None:
    """user@host or user@host:FOLDER. None for a local folder, even one with @ in its name."""
    address = _ADDRESS.fullmatch(text)
    if address is None or Path(text).is_dir():
        return None
    user, host, folder = address.groups()
    # ssh starts in the home folder, and the quoted tilde would not be expanded.
    return Remote(f"{user}@{host.strip('[]')}", (folder or DEFAULT_FOLDER).removeprefix("~/"))
