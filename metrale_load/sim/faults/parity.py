"""Faults by which the streamed and the blocking path disagree."""

from .fault import Fault

FAULTS: tuple[Fault, ...] = ()
