"""meter.py FILE COMMAND...: writes a command's CPU seconds, wall seconds and peak megabytes to FILE.

A child's peak memory starts from its parent's, so the parent must be this small.
"""

import os
import sys
import time

began = time.monotonic()
usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)[2]
with open(sys.argv[1], "w") as file:  # noqa: PTH123
    print(usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss / 1024, file=file)
