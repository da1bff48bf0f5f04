"""The errors that stand for a mistake in what was given, rather than a bug."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help does not wait for numpy.
    from edge.core.arrays import Array

# Reason codes that the station acts on
STATION_FAULT = "station_fault"  # A lamp or a reference is out of order.
FRAME_MISFIT = "frame_misfit"  # The frames are not what the calibration describes.
MODEL_FAILED = "model_failed"
NOT_A_NUMBER = "not_a_number"

OUT_OF_MEMORY = "there is not enough memory for images this large; scale them down, or allow more"
_MEMORY_WORDS = (
    "out of memory", "insufficient memory", "bad_alloc", "failed to allocate", "memory allocation",
    "can't start new thread",
)  # fmt: skip


class InputError(ValueError):
    """Something that the user can put right. The message is one line: the cause and the remedy."""


class NewerFormatError(InputError):
    """A later release wrote it."""


class UnmeasuredError(InputError):
    """The frames allow no measurement. It becomes an `uninspected` finding with this code."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class StainedError(InputError):
    """A sample that was given as good and is not. `picture` shows where."""

    def __init__(self, message: str, picture: "Array") -> None:
        super().__init__(message)
        self.picture = picture


def is_out_of_memory(error: BaseException) -> bool:
    """OpenCV, Pillow, libheif, onnxruntime and threads each say it in their own words."""
    return isinstance(error, MemoryError) or any(w in str(error).lower() for w in _MEMORY_WORDS)
