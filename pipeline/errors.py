"""The one kind of error that users are meant to see."""


class EhrvecError(Exception):
    """A fault in the input, the settings or the output folder.

    The message names the file, the place, the cause and the way out. It never holds a patient's values.
    """
