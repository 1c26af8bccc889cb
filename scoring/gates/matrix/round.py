"""One checkpoint's round, and the bars that it missed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from scoring.gates.matrix import probes
from scoring.gates.matrix.config import Boot, Probe
from scoring.gates.matrix.probes import NOT_PROBED, Reading
from scoring.records import Exchange
from scoring.verdict import Status

NO_RESULT = "no-result"
COLUMNS = ("boot", "identity", "coherence", "codegen", "tool call", "long context", "tokens/s")


@dataclass(frozen=True)
class Round:
    name: str
    boot: Boot | None
    exchanges: Mapping[Probe, Sequence[Exchange]]  # every probe has an entry
    stated_baseline: float | None

    @property
    def baseline(self) -> float | None:
        return self.stated_baseline if 0 < (self.stated_baseline or 0) < math.inf else None

    @cached_property
    def readings(self) -> list[Reading]:
        """One for each of COLUMNS, or the boot's alone."""
        if self.boot is None:
            return [Reading("no result", NO_RESULT, "the round was planned and left no result")]
        if self.boot.problem:
            return [Reading("failed", "did-not-boot", self.boot.problem)]
        return [
            Reading("ok"),
            probes.identity(self.boot),
            probes.coherence(self.exchanges[Probe.COHERENCE]),
            probes.codegen(self.exchanges[Probe.CODEGEN]),
            probes.tool_call(self.exchanges[Probe.TOOL_CALL]),
            probes.long_context(self.exchanges[Probe.LONG_CONTEXT]),
            probes.speed(self.exchanges[Probe.SPEED], self.baseline),
        ]

    @property
    def bars(self) -> list[str]:
        return list(dict.fromkeys(reading.bar for reading in self.readings if reading.bar))

    @property
    def status(self) -> Status:
        if set(self.bars) - {NOT_PROBED, NO_RESULT}:
            return Status.FAIL
        return Status.UNPROVEN if self.bars else Status.PASS

    @property
    def speed(self) -> float | None:
        """In tokens a second. None where it is unknown."""
        speed = probes.tokens_per_second(self.exchanges.get(Probe.SPEED, ()))
        return speed if speed is not None and math.isfinite(speed) else None

    @property
    def refuses_tools(self) -> bool:
        return probes.NOT_APPLICABLE in self.readings
