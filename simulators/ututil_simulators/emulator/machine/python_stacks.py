"""The site of a Python kernel's call, from the interpreter's frames."""

import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from ututil_dumps.base.findings import Caller
from ututil_simulators.emulator.machine.sites import Site, site_of
from ututil_simulators.launch import Kernel

_OUR_PACKAGES = ("ututil", "ututil_simulators")
_STANDARD_LIBRARY = Path(traceback.__file__).parent


def enter_kernel(entry: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Call the entry. A stack ends at this frame."""
    entry(*arguments, **options)


class PythonStacks:
    """A launch's sites. Frames are turned into lines only the first time that they are seen."""

    def __init__(self) -> None:
        self._sites: dict[tuple[int, ...], tuple[Site | None, list[Any]]] = {}

    def current(self, kernel: Kernel) -> Site | None:
        frames, boundary = [], enter_kernel.__code__
        key: list[int] = []
        frame: FrameType | None = sys._getframe(3)  # past the core's own
        while frame and (code := frame.f_code) is not boundary:
            frames.append(frame)
            key += id(code), frame.f_lasti
            frame = frame.f_back
        known = self._sites.get(tuple(key))
        if known is None:
            site = _site(((each, each.f_lineno) for each in frames), kernel)
            # The code is kept, so that no other gets its id.
            known = self._sites[tuple(key)] = site, [each.f_code for each in frames]
        return known[0]


def site_of_error(error: BaseException, kernel: Kernel) -> Site | None:
    """What the kernel gave to an installed package, such as NumPy, is its fault and not the package's."""
    frames = list(traceback.walk_tb(error.__traceback__))
    while frames and _is_installed(frames[-1][0].f_code.co_filename, kernel):
        frames.pop()
    return _site(reversed(frames), kernel)


def _site(frames: Iterable[tuple[FrameType, int]], kernel: Kernel) -> Site | None:
    stack = [Caller(frame.f_code.co_filename, line) for frame, line in frames if _is_users(frame)]
    return site_of(stack, kernel) if stack else None


def _is_installed(file: str, kernel: Kernel) -> bool:
    path = Path(file)
    in_package = not path.is_absolute() or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_package and path.parent != kernel.path.absolute().parent


def _is_users(frame: FrameType) -> bool:
    if (frame.f_globals.get("__package__") or "").partition(".")[0] in _OUR_PACKAGES:
        return False
    path = Path(frame.f_code.co_filename)
    standard = path.is_relative_to(_STANDARD_LIBRARY) and "site-packages" not in path.parts
    return not (standard or path.name.startswith("<frozen"))
