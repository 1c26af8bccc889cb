"""Does anything of one request reach another?"""

from scoring.gates.isolation.config import Config, Kind, Role, Rung
from scoring.gates.isolation.judge import judge, lacking, suspects_of, tally_of

__all__ = ["Config", "Kind", "Role", "Rung", "judge", "lacking", "suspects_of", "tally_of"]
