"""The Aravis library, or a clear word on how to get it."""

import gi

from edge.core.errors import InputError

try:
    gi.require_version("Aravis", "0.8")
except ValueError as error:
    raise InputError("Aravis is not installed; run: sudo apt install gir1.2-aravis-0.8") from error

from gi.repository import Aravis, GLib

AravisError = GLib.Error

__all__ = ["Aravis", "AravisError"]
