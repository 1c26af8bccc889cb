"""What the `metrale-load` command hands to Locust."""

from metrale_load.swarm.hooks import Asker, install, planned

__all__ = ["Asker"]
install(planned)
