"""The errors that stand for a mistake in what was given, rather than a bug."""


class InputError(ValueError):
    """Something that the user can put right. The message is one line: the cause and the remedy."""


class UnmeasuredError(InputError):
    """The frames allow no measurement. `inspect` turns this into an `uninspected` verdict."""
