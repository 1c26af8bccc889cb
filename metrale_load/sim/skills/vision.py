"""Reading images and clips."""

from .skill import Skill

SKILLS: tuple[Skill, ...] = ()
