"""Finds the loops in which a core waits for another by reading GM, from what they do.

A loop polls if it reads the same bytes again and again, past the scalar cache, and the core writes nothing.
A flag that is set already is read only once, so it is tried out with that flag not yet set.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.checks.core_race import (
    POLLED_BYTES,
    SharedTraffic,
    shared_traffic,
    unheard_flags,
)
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Fault, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.polling import KernelVariables, Polls
from ututil_simulators.emulator.machine.sites import Site
from ututil_simulators.emulator.machine.source_loops import SourceLoops
from ututil_simulators.emulator.machine.trial import Trial, try_out

_TURNS = 32  # that read nothing new, after which a loop is taken to poll
_PATIENCE = 50_000  # turns of all cores, after which even a loop that counts them is taken to have no bound
_PLACES = 512  # that one turn may read
_TRIALS = 2  # for each line
_TRIAL_CALLS = 20_000
_CACHED_LOADS = 1 << 20  # of a few addresses and nothing else, after which that loop is taken to be endless
_LINE = 64
_FLUSH = re.compile(r"DataCacheCleanAndInvalid|dcci")


class _Read(NamedTuple):
    site: Site
    operand: Operand


class _Reads:
    """What one core has read since it last wrote to GM."""

    def __init__(self) -> None:
        self.known: set[object] = set()
        # Those that came again since the last new one, and how often in all. Only reads of GM that
        # pass the scalar cache are kept: the others just tell a loop that gets on from one that waits.
        self.repeated: dict[object, _Read | None] = {}
        self.again = 0
        self.flushed = False  # the scalar cache has dropped lines since the last load from GM
        self.copied: list[_Read] = []  # these count once the scalar unit looks at UB
        self.cached = 0
        self.turns: set[object] = set()  # the kernel's variables, in the turns since it began to spin

    @property
    def spins(self) -> bool:
        return self.again >= _TURNS * len(self.repeated) > 0

    @property
    def polled(self) -> list[_Read]:
        return [each for each in self.repeated.values() if each]

    def forget(self) -> None:
        self.known, self.repeated, self.again, self.copied, self.cached = set(), {}, 0, [], 0

    def note(self, place: object, read: _Read | None) -> None:
        if place in self.known:
            self.repeated[place], self.again = read, self.again + 1
        else:
            self.known = self.known if len(self.known) < _PLACES else set()
            self.known.add(place)
            self.repeated, self.again = {}, 0
            self.turns.clear()


class PollingCheck(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._polls = machine.state(Polls)
        self._cores: dict[Core, _Reads] = {}
        self._tried: Counter[Site] = Counter()
        self._idle_turns = 0
        self._trial: Trial | None = None
        self._trial_ends = 0

    def steady_state(self) -> object:
        return sum(reads.again for reads in self._cores.values()), self._idle_turns

    def on_core_start(self, core: Core) -> None:
        self._cores[core] = _Reads()

    def on_core_end(self, core: Core) -> None:
        del self._cores[core]

    def on_instruction(self, event: Event) -> None:
        if self._trial:
            self._watch_trial(event.core)
        if event.pipe == "V":
            return
        reads = self._cores[event.core]
        for effect in event.effects:
            source = effect.sources[0] if effect.sources else effect.dst
            if effect.dst.memory.space == "GM" or len(reads.copied) == _PLACES:
                reads.forget()
            elif source.memory.space != "GM":
                continue
            elif source.high - source.low > POLLED_BYTES:
                reads.forget()
            else:
                if event.pipe == "S":
                    self._note(reads, _Read(event.site, source))
                else:
                    reads.copied.append(_Read(event.site, source))
                if event.site not in self._polls.sites and SharedTraffic in source.memory.notes:
                    self._try_unset(event.core, event.pipe, [(source.memory, source.low, source.high)])

    def on_effect(self, event: Event, effect: Effect) -> None:
        """Other cores run only now, so that the read has the values of which the checks have heard."""
        if event.site in self._polls.sites and event.pipe != "V":
            self._wait(event.core)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        reads = self._cores[core]
        if self._trial:
            self._watch_trial(core)
        memory, offsets = accesses.memory, accesses.offsets
        if memory.space == "GM" and np.count_nonzero(accesses.written):
            reads.forget()
        elif memory.space == "GM" and reads.flushed and len(offsets) <= _PLACES:
            for group in scalar_groups(core, accesses):
                self._note(reads, _Read(group.event.site, group.operand))
                reads.flushed, reads.cached = False, 0
        else:
            if memory.space != "GM":
                while reads.copied:
                    self._note(reads, reads.copied.pop(0))
            if reads.known:
                reads.note((memory, int(offsets[0]), int(offsets[-1])), None)
            if memory.space == "GM":
                _check_cached(core, reads, accesses)
                self._note_first_loads(core, accesses)

    def on_cache_flush(self, core: Core, memory: Memory | None, offset: int) -> None:
        reads = self._cores[core]
        reads.flushed = True
        if self._trial:
            self._watch_trial(core)
        elif any(each.site in self._polls.sites for each in reads.polled):
            self._polls.flushes.add(core.site)
            self._wait(core)
        elif core.site not in self._polls.flushes:
            # Kernels that store their results one by one often end on emptying the whole cache.
            gm = self.machine.gm
            memories = gm.workspace, gm.system_workspace, *gm.tensors.values()
            every = [(each, 0, each.size) for each in memories if each.role != "output"]
            start = offset // _LINE * _LINE
            self._try_unset(core, "S", [(memory, start, start + _LINE)] if memory else every)

    def _note_first_loads(self, core: Core, accesses: ScalarAccesses) -> None:
        """A loop may load before it first empties the cache. That is heard too late to be tried out."""
        if SharedTraffic not in accesses.memory.notes or not shared_traffic(accesses.memory).flags:
            return
        for group in scalar_groups(core, accesses):
            site = group.event.site
            for loop in self.machine.state(SourceLoops).loops_around(site)[-1:]:
                in_condition = loop.first in (site.line, *(caller.line for caller in site.callers))
                if in_condition and _FLUSH.search(loop.text) and loop.open_ended:
                    self._polls.sites.add(site)

    def _note(self, reads: _Reads, read: _Read) -> None:
        reads.note((read.site, read.operand.memory, read.operand.low, read.operand.high), read)
        if reads.spins:
            sites = {each.site for each in reads.polled}
            if self._trial:
                self._trial.end(sites)
            self._polls.sites |= sites

    def _wait(self, core: Core) -> None:
        """Give the others a turn. A loop that has come full circle waits until something changes."""
        reads = self._cores[core]
        if self._trial or not (watched := [each.operand for each in reads.polled]):
            return
        before = [each.load().tobytes() for each in watched]

        def changed() -> bool:
            return before != [each.load().tobytes() for each in watched]

        variables = core.state(KernelVariables).digest() if reads.spins else None
        if reads.spins and (variables in reads.turns or self._idle_turns > _PATIENCE):
            core.wait_until(changed, lambda: f"another core to change a flag in {watched[0].memory.name}")
        else:
            core.pause()
        self._idle_turns += 1
        if reads.spins and len(reads.turns) < _PLACES:
            reads.turns.add(variables)
        if changed():
            self._idle_turns, reads.again, reads.turns = 0, 0, set()

    def _try_unset(self, core: Core, pipe: str, spans: list[tuple[Memory, int, int]]) -> None:
        """If other cores have written flags there, see whether the core would have waited for them."""
        if self._trial or self._tried[core.site] >= _TRIALS:
            return
        if not (flags := [flag for span in spans for flag in unheard_flags(core, pipe, *span)]):
            return

        def begin(trial: Trial) -> None:
            self._trial, self._trial_ends = trial, self.machine.tick + _TRIAL_CALLS
            core.gives_way_at = None
            for flag in flags:  # zero is the usual state of a flag that is not set, and one of the others
                flag[0], flag[1:] = not flag.any(), 0

        site, core.regular = core.site, False
        self._tried[site] += 1
        if sites := try_out(core, self, begin):
            self._polls.sites |= sites
            self._polls.flushes.add(site)

    def _watch_trial(self, core: Core) -> None:
        core.regular = False
        if self._trial and self.machine.next_tick() > self._trial_ends:
            self._trial.end()


def _check_cached(core: Core, reads: _Reads, accesses: ScalarAccesses) -> None:
    """A loop that makes no call is heard of only when the log of its loads is full."""
    offsets = accesses.offsets
    few = (
        len(offsets) > _PLACES
        and not accesses.is_run
        and len(np.unique(offsets[:_PLACES])) <= 2
        and np.isin(offsets, offsets[:_PLACES]).all()
    )
    reads.cached = reads.cached + len(offsets) if few else 0
    if reads.cached > _CACHED_LOADS:
        core.site = accesses.site(int(accesses.places[-1]))
        raise Fault(
            "deadlock",
            f"{core.core_id.label} has loaded byte {offsets[-1]} of {accesses.memory.name} a million times "
            "from its scalar cache, where no other core's write shows",
            buffer=accesses.memory.name,
            fix="Call DataCacheCleanAndInvalid before the load, in every turn of the loop.",
        )
