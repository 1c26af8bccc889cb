"""Faults of a checkpoint as a whole."""

from .fault import Fault

FAULTS: tuple[Fault, ...] = ()
