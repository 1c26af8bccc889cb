"""Plain questions and small programs."""

from .skill import Skill

SKILLS: tuple[Skill, ...] = ()
