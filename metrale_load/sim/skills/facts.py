"""Recalling facts planted in a document."""

from .skill import Skill

SKILLS: tuple[Skill, ...] = ()
