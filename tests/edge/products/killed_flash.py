"""Flash a copy of a station again and again, killed one file operation later each time.

Usage: python -m tests.edge.products.killed_flash STATION BUNDLE OUTPUT
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from edge.core.folder import StationFolder
from edge.products.install import install

EVENTS = {"open", "os.rename", "os.mkdir", "os.remove", "os.rmdir", "fcntl.flock", "os.fsync"}


def flash_and_die(station, bundle, operations):
    left, fsync = itertools.count(operations, -1), os.fsync

    def count(event, _):
        if event in EVENTS and next(left) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = lambda descriptor: (sys.audit("os.fsync"), fsync(descriptor))
    sys.addaudithook(count)
    install(StationFolder(station), bundle, "cpu")
    os._exit(0)


def main(station, bundle, output):
    # Once in this process, so that the children inherit the imports.
    install(StationFolder(shutil.copytree(station, output / "warm")), bundle, "cpu")
    shutil.rmtree(output / "warm")
    for operations in itertools.count():
        copy = shutil.copytree(station, output / f"{operations:03}")
        child = os.fork()
        if child == 0:
            flash_and_die(copy, bundle, operations)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != -signal.SIGKILL:
            sys.exit(code)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
