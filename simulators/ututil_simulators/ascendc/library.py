"""A built kernel, loaded into this process: runs one core at a time and serves its calls."""

import ctypes
import functools
import signal
import sys
import zlib
from pathlib import Path

from ututil_simulators.ascendc.access_log import ACCESS_WORDS, read_accesses
from ututil_simulators.ascendc.register_log import REGISTER_CALLS, RegisterLog, Request
from ututil_simulators.ascendc.skipping.recorder import Recorder
from ututil_simulators.ascendc.skipping.tape import TapeHead
from ututil_simulators.ascendc.stacks import Stacks
from ututil_simulators.ascendc.wire import Decoder, Strings
from ututil_simulators.emulator.loops.watcher import watcher_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault, ScalarAccesses, Site
from ututil_simulators.emulator.machine.polling import KernelVariables
from ututil_simulators.emulator.machine.scheduler import Interruption, time_is_up
from ututil_simulators.toolchain.structs import Slot

# As in runtime.cpp.
_LOG_ENTRIES = 1 << 15
_MESSAGE_WORDS = 1024
_CATCH_UP = -1
_ATTEMPTS_FOR_A_SIGNAL = 200
_MACHINE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int)
_DESCRIBE = ctypes.CFUNCTYPE(
    None, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64
)


class UndefinedSymbol(Exception):
    """The library cannot be loaded. The argument is the symbol."""


class Library:
    def __init__(self, path: Path) -> None:
        try:
            self._dll = ctypes.CDLL(str(path))
        except OSError as error:
            raise UndefinedSymbol(str(error).rpartition(": ")[2]) from None
        self._strings, self.stacks = Strings(), Stacks(self._dll, path)
        self._interruptions = 0
        self._registers = RegisterLog(self._dll)
        self._message = self._export("ututil_message", 8 * _MESSAGE_WORDS)
        self._reply = self._export("ututil_reply", 32)
        self._crash = self._export("ututil_crash", 24).cast("q")
        self._log = self._export("ututil_log", 8 * ACCESS_WORDS * _LOG_ENTRIES)
        self._addressed = self._export("ututil_addressed", 8).cast("q")
        self._frames = self._export("ututil_frames", 16).cast("Q")
        self._tape_head = TapeHead.in_dll(self._dll, "ututil_tape")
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
        message, log, reply = self._message, self._log, self._reply
        known, decode, encode = decoder.known.get, decoder.decode, decoder.encode
        failures: list[BaseException] = []

        def serve_plainly(accesses: bytes, request: Request) -> bytes:
            if accesses:
                self._announce(core, accesses)
            if not isinstance(request, bytes):
                for each in request.run(core, decoder):
                    serve_plainly(b"", each)
            elif request:
                core.site, prepared, given = known(request) or decode(request)
                core.prepared, core.call, core.arguments = prepared, prepared.name, given
                try:
                    if (result := prepared.run(core, *given)) is not None:
                        return encode(result)
                except Fault as fault:
                    core.go_on_after(fault)
            return b""

        watcher = watcher_of(core.machine)
        recorder = watcher and Recorder(core, self._tape_head, watcher, decoder, serve_plainly)

        def serve(words: int, count: int) -> int:
            try:
                if words == _CATCH_UP and recorder and recorder.tape:
                    recorder.catch_up()
                    return 0
                request: Request = message[: 8 * words].tobytes() if words > 0 else b""
                accesses = log[: 8 * ACCESS_WORDS * count].tobytes() if count else b""
                if words == REGISTER_CALLS:
                    request = self._registers.take(core)
                if recorder and recorder.tape and recorder.plays(accesses, request):
                    return 0
                if answer := serve_plainly(accesses, request):
                    reply[:] = answer
                if recorder:
                    recorder.note(accesses, request, answer)
            except BaseException as error:  # it cannot cross the kernel's frames, so it is raised again below
                failures.append(error)
                return 1
            return 0

        copies = [ctypes.create_string_buffer(argument, len(argument) + 8) for argument in arguments]
        table = (ctypes.c_void_p * len(copies))(*map(ctypes.addressof, copies))
        arena = core.machine.gm.arena
        core.state(Interruption).attempt = self._interrupt
        core.state(KernelVariables).digest = self._digest_frames
        outcome = self._dll.ututil_run(
            _MACHINE(serve), table, core.memory("UB").pointer, arena.pointer, arena.size
        )
        if failures:
            self._tape_head.lift()
            raise failures[0]
        address, stack, count = self._crash
        accesses, registers = log[: 8 * ACCESS_WORDS * count].tobytes(), self._registers.take(core)
        if recorder:
            if outcome:  # the time may be up while its block's other cores leave their tapes
                core.site = self._site(core, stack)
            recorder.finish(returned=not (outcome or accesses or registers))
        serve_plainly(accesses, registers)
        if outcome:
            core.site = self._site(core, stack)
            if self._interruptions and outcome == signal.SIGTRAP:
                raise time_is_up()
            raise _crash(core, signal.Signals(outcome), address)

    def _digest_frames(self) -> int:
        low, high = self._frames
        return zlib.crc32(ctypes.string_at(low, high - low))

    def _interrupt(self, thread: int) -> None:
        frame = sys._current_frames().get(thread)
        in_kernel = frame is not None and frame.f_code is Library.run.__code__
        self._interruptions = self._interruptions + 1 if in_kernel else 1
        self._dll.ututil_interrupt()
        if self._interruptions % _ATTEMPTS_FOR_A_SIGNAL == 0:
            signal.pthread_kill(thread, signal.SIGTRAP)

    def _site(self, core: Core, stack: int) -> Site:
        return self.stacks.site(stack, core.machine.launch.kernel) or core.site

    def _announce(self, core: Core, accesses: bytes) -> None:
        """Hand the scalar accesses since the last call to the listeners, one memory at a time."""
        site, tick = functools.partial(self._site, core), core.machine.next_tick()
        for columns in read_accesses(accesses, core.machine.gm.arena):
            if (first := columns.first_stray()) is not None:
                memory, does = columns.memory, "store to" if columns.written[first] else "load from"
                core.site = site(int(columns.places[first]))
                raise Fault(
                    "out-of-bounds",
                    f"a scalar {does} byte {columns.offsets[first]} of {memory.name}, "
                    f"which has {memory.size}",
                    buffer=memory.name,
                    fix="Check the index, above all for the last core.",
                )
            core.announce_scalars(
                ScalarAccesses(tick, site=site, addressed=self._addressed[0], **columns._asdict())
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
