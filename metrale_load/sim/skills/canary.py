"""Giving back a request's own code."""

from .skill import Skill

SKILLS: tuple[Skill, ...] = ()
