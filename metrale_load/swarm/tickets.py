"""The tickets of a leg, in order."""

from collections.abc import Iterator
from itertools import count
from random import Random

from metrale_load.run import Job
from metrale_load.samples.workload import Workload
from metrale_load.swarm.messages import Ticket

LEAD = 0.1  # seconds before an open loop's first arrival, for its tickets to reach the workers


def tickets_of(job: Job, start: float) -> Iterator[Ticket]:
    pace = job.heading.pace
    if not isinstance(job.source, Workload):
        return (Ticket(position, None, packed.text) for position, packed in enumerate(job.source))
    if pace.rate:
        total = pace.requests or max(1, round(pace.rate * (pace.duration or 0)))
        dues = arrivals(Random(job.heading.id), total, start + LEAD, total / pace.rate)
        return map(Ticket, count(), dues)
    return map(Ticket, range(pace.requests) if pace.requests else count())


def arrivals(random: Random, total: int, start: float, length: float) -> Iterator[float]:
    """A Poisson process that is known to have `total` arrivals, so that the planned rate holds exactly.

    Such arrivals are uniform over the span. Each step draws the earliest of those that remain.
    """
    left = length
    for remaining in range(total, 0, -1):
        left *= random.random() ** (1 / remaining)
        yield start + length - left
