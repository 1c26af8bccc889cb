"""Deals one leg's tickets to the workers, and accounts for each of them.

A ticket is dealt once. A worker that is lost may yet have sent what it held, so those are recorded as missing.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from gevent.queue import Empty
from msgspec.structs import replace

from metrale_load.errors import Halt
from metrale_load.live import Live
from metrale_load.run import Job
from metrale_load.samples.workload import Workload
from metrale_load.swarm.messages import Deal, Order, Report, Stop, Ticket
from metrale_load.swarm.roster import Member, Roster
from metrale_load.swarm.tickets import tickets_of
from scoring.history import Effort
from scoring.records import Cause, Figures

_POLL = 0.1
_AHEAD = 1.0  # seconds of an open loop that workers hold in advance
_GRACE = 30.0  # beyond the request timeout, before a silent ticket is given up
_RETURN = 15.0  # for a worker to come back, when a leg would begin with none
_DRAIN = 1.0  # for the last reports of an interrupted leg


@dataclass
class _Hand:
    """One worker's share."""

    effort: Effort
    progressed: float
    ready: bool
    slots: int = 0
    spare: int = 0  # tickets beyond its slots, so that a load stage never waits for the master
    owed: set[int] = field(default_factory=set)


class Dealer:
    def __init__(self, job: Job, roster: Roster, live: Live) -> None:
        self._job, self._roster, self._live = job, roster, live
        self._leg, self._pace = job.heading.id, job.heading.pace
        self._workload = job.source if isinstance(job.source, Workload) else None
        self._until: float | None = None
        self._tickets: Iterator[Ticket] = iter(())
        self._next: Ticket | None = None
        self._hands: dict[Member, _Hand] = {}
        self._efforts: list[Effort] = []

    def play(self) -> None:
        try:
            self._begin()
            while self._deal() or self._next:
                self._listen(_POLL)
                self._drop_the_lost()
        finally:
            self._wind_up()

    def _begin(self) -> None:
        job, now = self._job, self._live.now
        for member in self._roster.gather(1, _RETURN):
            self._hands[member] = _Hand(Effort(member.number, 0, 0, 0), now(), ready=self._workload is None)
            self._roster.send(member, Order(now(), job.heading, job.endpoint, job.nonce, member.number, self._workload))
        # A large dataset takes time to arrive, which must not count against the stage.
        while not all(hand.ready for hand in self._hands.values()):
            self._listen(_POLL)
            self._drop_the_lost()
        if self._pace.duration and not self._pace.rate:
            self._until = now() + self._pace.duration
        self._tickets = tickets_of(job, now())
        self._next = next(self._tickets, None)
        self._share_slots()

    def _share_slots(self) -> None:
        each, extra = divmod(self._pace.concurrency or 0, len(self._hands))
        for place, hand in enumerate(self._hands.values()):
            hand.slots = each + (place < extra)
            hand.spare = max(hand.spare, hand.slots) if self._workload else 0

    def _deal(self) -> bool:
        """Top every hand up, and say whether anything is still owed."""
        now = self._live.now()
        if self._until and now >= self._until:
            self._next = None
        dealt: dict[Member, list[Ticket]] = {member: [] for member in self._hands}
        if self._pace.rate:
            members = list(dealt)
            while self._next and (self._next.due or 0) < now + _AHEAD:
                dealt[members[self._next.position % len(members)]] += self._draw(1)
        else:
            for member, hand in self._hands.items():
                dealt[member] += self._draw(hand.slots - len(hand.owed))
            for member, hand in self._hands.items():
                dealt[member] += self._draw(hand.slots + self._spare(hand) - len(hand.owed) - len(dealt[member]))
        for member, tickets in dealt.items():
            if tickets:
                self._hand_out(member, tickets, now)
        return any(hand.owed for hand in self._hands.values())

    def _spare(self, hand: _Hand) -> int:
        """Less near the end, so that no worker sits on tickets while another has empty slots."""
        if not self._pace.requests or not self._next:
            return hand.spare
        return min(hand.spare, (self._pace.requests - self._next.position) // len(self._hands))

    def _draw(self, count: int) -> list[Ticket]:
        if count <= 0 or self._next is None:
            return []
        drawn = [self._next, *islice(self._tickets, count - 1)]
        self._next = next(self._tickets, None)
        return drawn

    def _hand_out(self, member: Member, tickets: list[Ticket], now: float) -> None:
        hand = self._hands[member]
        if not hand.owed:
            hand.progressed = now
        hand.owed.update([ticket.position for ticket in tickets])
        media: dict[str, str] = {}
        if not isinstance(source := self._job.source, Workload):
            needed = (item for ticket in tickets for item in source[ticket.position].media.items())
            media = {name: data for name, data in needed if name not in member.media}
            member.media.update(media)
        self._roster.send(member, Deal(self._leg, hand.slots, tickets, media, self._until))

    def _listen(self, timeout: float, stopping: bool = False) -> None:
        reports = self._roster.reports
        try:
            first = reports.get(timeout=timeout)
        except Empty:
            return
        for member, report in [first, *(reports.get() for _ in range(reports.qsize()))]:
            if report.leg == self._leg and member in self._hands:
                self._record(member, report, stopping)

    def _record(self, member: Member, report: Report, stopping: bool) -> None:
        hand = self._hands[member]
        hand.effort, hand.progressed, hand.ready = report.effort, self._live.now(), True
        hand.owed.difference_update([row.position for row in report.rows])
        if self._workload:
            hand.spare = max(hand.slots, 4 * len(report.rows), hand.spare * 7 // 8)
        if report.rows:
            self._job.arrived(report.rows, report.kept)
        if report.last and not stopping:
            self._drop(member)
        else:
            hand.owed.difference_update(report.unsent)

    def _drop_the_lost(self) -> None:
        overdue = self._live.now() - self._job.endpoint.timeout - _GRACE
        for member, hand in list(self._hands.items()):
            if not member.present or ((hand.owed or not hand.ready) and hand.progressed < overdue):
                self._drop(member)
        if not self._hands:
            raise Halt("no-workers", "Every worker was lost. Check the load boxes and the network between them.")

    def _drop(self, member: Member) -> None:
        hand = self._hands.pop(member)
        logging.warning("Lost %s, with %d requests", member, len(hand.owed))
        member.media.clear()
        self._roster.send(member, Stop(self._leg))
        self._write_off(member, hand)
        self._efforts.append(replace(hand.effort, lost_at=hand.progressed, replaced_at=self._live.now()))
        if self._hands:
            self._share_slots()

    def _write_off(self, member: Member, hand: _Hand) -> None:
        if hand.owed:
            rows = [Figures(n, hand.progressed, cause=Cause.MISSING, worker=member.number) for n in sorted(hand.owed)]
            self._job.arrived(rows, [])

    def _wind_up(self) -> None:
        for member in self._hands:
            self._roster.send(member, Stop(self._leg))
        deadline = self._live.now() + _DRAIN
        try:
            while any(hand.owed for hand in self._hands.values()) and self._live.now() < deadline:
                self._listen(_POLL, stopping=True)
        finally:
            for member, hand in self._hands.items():
                self._write_off(member, hand)
            self._job.ended([*self._efforts, *(hand.effort for hand in self._hands.values())])
