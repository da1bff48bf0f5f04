"""Boots as a Pico does: a folder is its flash, and main.py runs before the prompt."""

import os
import sys

import machine  # noqa: F401
import rp2  # noqa: F401
import vfs

vfs.umount("/")
vfs.mount(vfs.VfsPosix(os.getenv("FLASH")), "/")
sys.path[:] = ["/lib"]
if "main.py" in os.listdir("/"):  # noqa: PTH208
    execfile("/main.py")  # noqa: F821
