"""The one error that users are meant to read."""


class InputError(ValueError):
    """A mistake in a file, a setting or typed text. The message says what is valid."""
