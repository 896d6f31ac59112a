"""A built kernel, loaded into this process: runs one core at a time and serves its calls."""

import ctypes
import functools
import signal
from pathlib import Path

import numpy as np

from dumps.errors import InputError
from simulators.ascendc.lines import LineTable
from simulators.ascendc.structs import Slot
from simulators.ascendc.wire import Call, Decoder, Strings
from simulators.emulator.core import Core
from simulators.emulator.events import Fault, ScalarAccesses, Site
from simulators.emulator.memory import Memory

# As in runtime.cpp.
_ACCESS = np.dtype(
    [("pointer", "i8"), ("place", "i8"), ("size", "u4"), ("buffer", "i2"), ("written", "?"), ("", "u1")]
)
_LOG_ENTRIES = 1 << 15
_MESSAGE_WORDS = 1024
_MACHINE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int)
_DESCRIBE = ctypes.CFUNCTYPE(
    None, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64
)
_REMEMBERED_CALLS = 4096


class Library:
    def __init__(self, path: Path, kernel: Path) -> None:
        self._path = path
        try:
            self._dll = ctypes.CDLL(str(path))
        except OSError as error:
            symbol = str(error).rpartition(": ")[2]
            raise InputError(
                f"{kernel}: the kernel uses {symbol}, which is declared but defined nowhere"
            ) from None
        self._strings = Strings()
        self._message = self._export("ututil_message", 8 * _MESSAGE_WORDS)
        self._reply = self._export("ututil_reply", 32)
        self._crash = self._export("ututil_crash", 24).cast("q")
        self._log = np.frombuffer(self._export("ututil_log", _ACCESS.itemsize * _LOG_ENTRIES), _ACCESS)
        self._dll.ututil_run.argtypes = [
            _MACHINE,
            ctypes.c_void_p,
            ctypes.c_void_p,
            ctypes.c_uint64,
            ctypes.c_uint64,
        ]

    def close(self) -> None:
        """Unload it, so that the next launch starts with the kernel's globals fresh."""
        ctypes.CDLL(None).dlclose(ctypes.c_void_p(self._dll._handle))

    def _export(self, name: str, size: int) -> memoryview:
        return memoryview((ctypes.c_uint8 * size).in_dll(self._dll, name)).cast("B")

    def describe(self) -> dict[int, dict[str, Slot]]:
        """By parameter number, the slot of the whole (under "") and of each field built in."""
        slots: dict[int, dict[str, Slot]] = {}

        def tell(parameter: int, path: bytes, kind: bytes, offset: int, size: int) -> None:
            slots.setdefault(parameter, {})[path.decode()] = Slot(kind.decode(), offset, size)

        self._dll.ututil_describe(_DESCRIBE(tell))
        return slots

    def run(self, core: Core, arguments: list[bytes]) -> None:
        decoder = Decoder(core, self._strings, functools.partial(self._site, core))
        message, reply = self._message, self._reply
        # A tile loop sends the same few messages over and over.
        remembered: dict[bytes, Call] = {}
        encode = decoder.encode
        failures: list[BaseException] = []

        def serve(words: int, accesses: int) -> int:
            try:
                request = message[: 8 * words].tobytes()
                if accesses:
                    self._announce(core, accesses)
                if words:
                    call = remembered.get(request)
                    if call is None:
                        if len(remembered) > _REMEMBERED_CALLS:
                            remembered.clear()
                        call = remembered[request] = decoder.decode(request)
                    core.site, core.call, function, core.arguments, options = call
                    result = function(core, *core.arguments, **options)
                    if result is not None:
                        reply[:] = encode(result)
            except BaseException as error:  # it cannot cross the kernel's frames, so it is raised again below
                failures.append(error)
                return 1
            return 0

        copies = [ctypes.create_string_buffer(argument, len(argument) + 8) for argument in arguments]
        table = (ctypes.c_void_p * len(copies))(*map(ctypes.addressof, copies))
        arena = core.machine.gm.arena
        outcome = self._dll.ututil_run(
            _MACHINE(serve), table, core.memory("UB").pointer, arena.pointer, arena.size
        )
        if failures:
            raise failures[0]
        address, place, accesses = self._crash
        if accesses:
            self._announce(core, accesses)
        if outcome:
            core.site = self._site(core, place)
            raise _crash(core, signal.Signals(outcome), address)

    @functools.cached_property
    def _lines(self) -> LineTable:
        return LineTable(self._path)

    def _site(self, core: Core, place: int) -> Site:
        if self._strings.is_site(place):
            return self._strings.site(place)
        run_address = ctypes.cast(self._dll.ututil_run, ctypes.c_void_p).value or 0
        return self._lines.find(place - 1, run_address) or core.site

    def _announce(self, core: Core, count: int) -> None:
        """Hand the scalar accesses since the last call to the listeners, one memory at a time."""
        log, arena = self._log[:count], core.machine.gm.arena
        pointers = log["pointer"]
        only = arena.nearest(int(pointers.min()))
        if only is not None and only is arena.nearest(int(pointers.max())):
            groups: list[tuple[Memory, np.ndarray | None]] = [(only, None)]
        else:
            owners = arena.nearest_each(pointers)
            groups = [
                (arena.memories[each], np.flatnonzero(owners == each))
                for each in np.flatnonzero(np.bincount(owners))
            ]
        site = functools.partial(self._site, core)
        tick = core.machine.next_tick()
        for memory, positions in groups:
            part = log if positions is None else log.take(positions)
            offsets, sizes = part["pointer"] - memory.pointer, part["size"].astype(np.int64)
            written, places = part["written"].copy(), part["place"].copy()
            stray = (offsets < 0) | (offsets + sizes > len(memory.data))
            if stray.any():
                first = int(stray.argmax())
                core.site = site(int(places[first]))
                raise Fault(
                    "out-of-bounds",
                    f"a scalar {'store to' if written[first] else 'load from'} byte {offsets[first]} "
                    f"of {memory.name}, which has {memory.size}",
                    buffer=memory.name,
                    fix="Check the index, above all for the last core.",
                )
            core.announce_scalars(
                ScalarAccesses(
                    tick, memory, offsets, sizes, written, part["buffer"].copy(), places, site, positions
                )
            )


def _crash(core: Core, killer: signal.Signals, address: int) -> Fault:
    if killer == signal.SIGFPE:
        return Fault(
            "crash",
            "integer division by zero",
            fix="Check the divisor; a tiling field left at 0 is the usual cause.",
        )
    if killer in (signal.SIGSEGV, signal.SIGBUS):
        what = (
            "a null pointer"
            if 0 <= address < 1 << 20
            else "a pointer outside every tensor, or the stack overflowed"
        )
        return Fault("crash", f"segmentation fault: the kernel used {what}")
    return Fault(
        "crash", f"the kernel died of {killer.name}; a function may have ended without returning its value"
    )
