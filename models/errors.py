"""What a model raises when it cannot go on."""


class FitError(RuntimeError):
    """A model cannot be fitted to these data with these settings. The message says why."""
