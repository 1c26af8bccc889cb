"""Every fault, by name. A new one is a function and a line in its module's FAULTS."""

from . import cache, company, isolation, matrix, media, parity, replies, service
from .fault import Fault

FAULTS: dict[str, Fault] = {
    fault.name: fault
    for module in (replies, service, cache, media, matrix, isolation, parity, company)
    for fault in module.FAULTS
}
