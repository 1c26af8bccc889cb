"""Do the streamed and the blocking path say the same?"""

from scoring.gates.parity.config import Case, Check, Config, Planned, Role
from scoring.gates.parity.judge import judge

__all__ = ["Case", "Check", "Config", "Planned", "Role", "judge"]
