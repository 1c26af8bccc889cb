"""Does every checkpoint boot and work?"""

from scoring.gates.matrix.config import FUNCTION, Boot, Config, Probe, Roster, Updated
from scoring.gates.matrix.judge import judge
from scoring.gates.matrix.round import Round

__all__ = ["FUNCTION", "Boot", "Config", "Probe", "Roster", "Round", "Updated", "judge"]
