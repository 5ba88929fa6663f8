"""The one kind of error that users are meant to see."""


class EhrvecError(Exception):
    """A fault in the input, the settings or the output folder.

    The message names the file, the place, the cause and the way out. It never holds a patient's values.
    """


class CheckFailedError(EhrvecError):
    """A blocking check found data that would make results wrong, so its asset is not published."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(check, message)
        self.check = check
        self.message = message

    def __str__(self) -> str:
        return self.message
