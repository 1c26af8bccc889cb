"""Does anything of one request reach another?"""

from scoring.gates.isolation.config import Config, Kind, Role, Rung, TooSlow
from scoring.gates.isolation.judge import judge, lacking, part_of

__all__ = ["Config", "Kind", "Role", "Rung", "TooSlow", "judge", "lacking", "part_of"]
