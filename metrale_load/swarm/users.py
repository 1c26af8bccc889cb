"""The Locust user that sends every request."""

from typing import TYPE_CHECKING

from locust import User, task
from locust.exception import StopUser

if TYPE_CHECKING:
    from metrale_load.swarm.shift import Shift


class Asker(User):
    """One slot of a leg. Workers start these in a group of their own, where Locust's dispatcher cannot kill them."""

    shift: "Shift | None" = None

    @task
    def ask(self) -> None:
        if self.shift:
            self.shift.work()
        raise StopUser
