"""How a long fit reports on itself."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with (done, total). The last call has done equal to total."""
