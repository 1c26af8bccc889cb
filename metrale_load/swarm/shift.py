"""One worker's part in one leg."""

import logging
import resource
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable
from operator import sub
from time import monotonic, process_time
from typing import Any

import gevent
from gevent.pool import Group
from gevent.queue import SimpleQueue
from locust.env import Environment

from metrale_load.client.session import Reply, Session
from metrale_load.run import Kept
from metrale_load.store.packing import unpack
from metrale_load.swarm.messages import Deal, Order, Report, Ticket, Trouble
from metrale_load.swarm.users import Asker
from scoring.history import Effort
from scoring.marks import mark
from scoring.records import GAP_BOUNDS, SUSPECT, Cause, Failure, Figures, Request

_GATHER = 0.05  # seconds that a load stage's rows wait for company
_AFTER_FAILURE = 0.1  # seconds between a slot's failures: a dead server would fill the disk with them
_OTHER_FILES = 64
_KEPT = 500  # whole exchanges that a worker keeps in a load stage, for each mark and each cause
_SAMPLED = 2000  # and one ordinary exchange in this many


class Shift:
    def __init__(
        self,
        order: Order,
        session: Session,
        media: dict[str, str],
        environment: Environment,
        epoch: float,
        lateness: Callable[[], float],
        tell: Callable[[Report | Trouble], None],
    ) -> None:
        """`epoch` is this box's `monotonic` at zero on the run's clock."""
        self.leg = order.heading.id
        self.users = Group()
        self.in_flight: dict[int, float] = {}
        self._order, self._session, self._media, self._environment = order, session, media, environment
        self._epoch, self._lateness, self._tell = epoch, lateness, tell
        self._make = order.workload.maker(order.nonce) if order.workload else None
        self._until = float("inf")
        self._most_users = resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _OTHER_FILES
        self._ready: SimpleQueue[Ticket] = SimpleQueue()
        self._scheduled: SimpleQueue[Ticket] = SimpleQueue()
        self._pacer = gevent.spawn(self._pace) if order.heading.pace.rate else None
        self._rows: list[Figures] = []
        self._kept: list[Kept] = []
        self._unsent: list[int] = []
        self._kept_so_far: Counter[str] = Counter()
        self._timer: Any = None
        self._urgent = False
        self._began = monotonic(), process_time(), lateness()
        if self._make:
            self._report(always=True)

    def take(self, deal: Deal) -> None:
        if deal.slots > self._most_users:
            self._tell(
                Trouble(f"it has too few open files for {deal.slots} streams. Raise `ulimit -n`, or add workers")
            )
            return
        if deal.until:
            self._until = self._epoch + deal.until
        queue = self._scheduled if self._pacer else self._ready
        for ticket in deal.tickets:
            queue.put(ticket)
        for _ in range(deal.slots - len(self.users)):
            self._hire()

    def end(self) -> None:
        """Hang up on what is in flight, and account for every ticket."""
        if self._pacer:
            self._pacer.kill()
        self.users.kill()
        worker = self._order.worker
        self._rows += [Figures(n, at, cause=Cause.MISSING, worker=worker) for n, at in self.in_flight.items()]
        for queue in (self._ready, self._scheduled):
            self._unsent += [queue.get().position for _ in range(queue.qsize())]
        self._report(last=True)

    def work(self) -> None:
        """A user's loop."""
        try:
            free_since = None
            while True:
                ticket = self._ready.get()
                if monotonic() >= self._until:
                    self._unsent.append(ticket.position)
                    self._report_soon()
                    continue
                row, free_since = self._ask(ticket, free_since)
                self._report_soon()
                if row.cause and self._make and not self._pacer and row.duration < _AFTER_FAILURE:
                    gevent.sleep(_AFTER_FAILURE - row.duration)
                    free_since = None
        except Exception as error:
            logging.exception("A user failed")
            self._tell(Trouble(f"a bug in metrale-load ({error!r}); its log has the traceback"))

    def _hire(self) -> None:
        user = Asker(self._environment)
        user.shift = self
        user.start(self.users)

    def _pace(self) -> None:
        """Release an open loop's tickets on time, however many are still in flight."""
        while True:
            due = self._scheduled.peek().due or 0.0
            if (wait := self._epoch + due - monotonic()) > 0:
                gevent.get_hub().loop.update_now()
                gevent.sleep(wait)
            self._ready.put(self._scheduled.get())
            if len(self.in_flight) + self._ready.qsize() > len(self.users) < self._most_users:
                self._hire()

    def _ask(self, ticket: Ticket, free_since: float | None) -> tuple[Figures, float]:
        position, heading = ticket.position, self._order.heading
        request = self._make(position) if self._make else unpack(ticket.request or "", self._media.__getitem__)
        self.in_flight[position] = monotonic() - self._epoch
        reply = self._session.send(request, heading.envelope)
        del self.in_flight[position]
        row = self._figures(ticket, request, reply, free_since)
        self._rows.append(row)
        if not self._make:
            self._kept.append(Kept(position, reply.result))
        elif self._worth_keeping(row):
            self._kept.append(Kept(position, reply.result, request))
        self._environment.events.request.fire(
            request_type="POST",
            name=heading.gate,
            response_time=row.duration * 1000,
            response_length=reply.size,
            exception=row.cause and row.cause.value,
            context={},
        )
        if row.ttft is not None:
            self._environment.stats.get(heading.gate, "TTFT").log(row.ttft * 1000, 0)  # type: ignore[arg-type]
        return row, reply.done

    def _figures(self, ticket: Ticket, request: Request, reply: Reply, free_since: float | None) -> Figures:
        if ticket.due is None:
            start, lag = reply.sent, reply.sent - (free_since or reply.sent)
        else:
            start = min(self._epoch + ticket.due, reply.sent)
            lag = reply.sent - start
        row = Figures(ticket.position, start - self._epoch, reply.done - start, lag=lag, worker=self._order.worker)
        result = reply.result
        if isinstance(result, Failure):
            row.cause = result.cause
            return row
        row.prompt_tokens, row.completion_tokens = result.prompt_tokens, result.completion_tokens
        row.mark = mark(request, result, self._order.nonce)
        if times := reply.outputs:
            row.ttft, row.streaming, row.gaps = times[0] - start, times[-1] - times[0], _gaps(times)
        return row

    def _worth_keeping(self, row: Figures) -> bool:
        if kind := row.cause or (row.mark if row.mark in SUSPECT else None):
            self._kept_so_far[kind] += 1
            return self._kept_so_far[kind] <= _KEPT
        return row.position < 8 or row.position % _SAMPLED == 0

    def _report_soon(self) -> None:
        """At once where the master must refill a slot; else in a moment, with more."""
        if self._urgent:
            return
        if not self._pacer and len(self._rows) >= self._ready.qsize():
            self._urgent = True
            gevent.spawn(self._report)
        elif self._timer is None:
            self._timer = gevent.spawn_later(_GATHER, self._report)

    def _report(self, last: bool = False, always: bool = False) -> None:
        if self._timer is not None and self._timer is not gevent.getcurrent():
            self._timer.kill(block=False)
        rows, kept, unsent = self._rows, self._kept, self._unsent
        self._rows, self._kept, self._unsent, self._timer, self._urgent = [], [], [], None, False
        if rows or unsent or last or always:
            spent = map(sub, (monotonic(), process_time(), self._lateness()), self._began)
            self._tell(Report(self.leg, rows, kept, unsent, Effort(self._order.worker, *spent), last))


def _gaps(times: list[float]) -> dict[int, int]:
    """The gaps between these times, counted into GAP_BOUNDS."""
    if times[-1] - times[0] <= GAP_BOUNDS[0]:
        return {0: len(times) - 1} if len(times) > 1 else {}
    gaps = sorted(map(sub, times[1:], times))
    counts, counted = {}, 0
    while counted < len(gaps):
        bucket = bisect_left(GAP_BOUNDS, gaps[counted])
        upto = bisect_right(gaps, GAP_BOUNDS[bucket]) if bucket < len(GAP_BOUNDS) else len(gaps)
        counts[bucket], counted = upto - counted, upto
    return counts
