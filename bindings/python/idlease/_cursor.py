"""The native cursor. Where it cannot be loaded, a program's models still import, but every call is refused."""

from typing import TYPE_CHECKING, NoReturn

from idlease._error import Error

__all__ = ["Cursor"]

if TYPE_CHECKING:
    from idlease._native import Cursor
else:
    try:
        from idlease._native import Cursor
    except ImportError as error:
        _CAUSE = str(error)

        class Cursor:
            def __new__(cls, *_: object) -> "Cursor":
                return super().__new__(cls)

            def take(self, *_: object) -> NoReturn:
                raise Error(
                    "INVALID",
                    f"INVALID the native part of idlease, which runs only on Linux, did not load: {_CAUSE}; "
                    "in unit tests, use idlease.testing.FakeSequence",
                )

            __call__ = take
