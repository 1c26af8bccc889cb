"""Does a server stay right, and within its limits, for as long as the load lasts?"""

from scoring.gates.load.config import Completed, Config, Limits, Role, ShortOnly, Stage
from scoring.gates.load.judge import judge

__all__ = ["Completed", "Config", "Limits", "Role", "ShortOnly", "Stage", "judge"]
