"""The one error that stands for a user's mistake."""


class InputError(ValueError):
    """Something that the user can put right. The message is one line: the cause and the remedy."""
