"""Faults on a hit in the prefix cache."""

from .fault import Fault

FAULTS: tuple[Fault, ...] = ()
