"""Faults by which load, or another request, damages a reply."""

from .fault import Fault

FAULTS: tuple[Fault, ...] = ()
