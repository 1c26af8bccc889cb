"""A locustfile for a worker that reports each ticket at once and sends nothing, so that the master is the limit."""

from time import monotonic

from metrale_load.swarm.locustfile import Asker
from metrale_load.swarm.messages import Deal
from metrale_load.swarm.shift import Shift
from scoring.records import Figures

__all__ = ["Asker"]
BATCH = 200


def take(shift: Shift, deal: Deal) -> None:
    start = monotonic() - shift._epoch
    for first in range(0, len(deal.tickets), BATCH):
        for ticket in deal.tickets[first : first + BATCH]:
            times = start, start % 3, start % 0.2, start % 2.5, start % 0.001
            shift._rows.append(Figures(ticket.position, *times, 128, 256, gaps={3: 200, 4: 50, 5: 5}))
        shift._report()


Shift.take = take
