"""Locust, as the `metrale-load` command starts it."""

import gc
import sys
from pathlib import Path

gc.disable()  # until the `init` event: collecting during imports slows the start and frees nothing

from locust import argument_parser, main  # noqa: E402

argument_parser.get_parser.__defaults__ = ((),)  # no config files: a locust.conf here is meant for something else
sys.argv[1:1] = ["-f", str(Path(__file__).with_name("locustfile.py"))]
main.main()
