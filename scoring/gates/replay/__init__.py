"""Does restoring a cached prefix damage the answer?"""

from scoring.gates.replay.config import RETRIES, TOOL_TURN, TURNS, Config, NoCounts, Role
from scoring.gates.replay.judge import judge
from scoring.gates.replay.turn import Turn

__all__ = ["RETRIES", "TOOL_TURN", "TURNS", "Config", "NoCounts", "Role", "Turn", "judge"]
