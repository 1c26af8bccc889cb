"""Does every image and clip reach the model, and only in its own request?"""

from scoring.gates.media.config import OPENING, VIDEO, Check, Config, Form, Omitted, Shown
from scoring.gates.media.judge import judge

__all__ = ["OPENING", "VIDEO", "Check", "Config", "Form", "Omitted", "Shown", "judge"]
