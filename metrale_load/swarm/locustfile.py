"""What the `metrale-load` command hands to Locust."""

from locust.argument_parser import get_parser

from metrale_load.swarm.hooks import Asker, install, planned

__all__ = ["Asker"]
get_parser.__defaults__ = ((),)  # no config files: a locust.conf here is meant for something else
install(planned)
