"""Is a reply the same function of its request on two servers?"""

from scoring.gates.equivalence.config import Config, Diagnostics, Kind, Lane, Planned, Role
from scoring.gates.equivalence.judge import judge

__all__ = ["Config", "Diagnostics", "Kind", "Lane", "Planned", "Role", "judge"]
