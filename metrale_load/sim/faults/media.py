"""Faults in the handling of images and clips."""

from .fault import Fault

FAULTS: tuple[Fault, ...] = ()
