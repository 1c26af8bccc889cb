"""What a skill is: a new Answer to the requests that it understands, and None to the rest."""

from collections.abc import Callable

from ..answer import Answer
from ..request import Request

Skill = Callable[[Request], Answer | None]
