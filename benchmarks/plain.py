"""The obvious Python client, which keeps and judges nothing. Usage: plain.py URL STREAMS REQUESTS"""

from gevent import monkey

monkey.patch_all()

import json  # noqa: E402
import sys  # noqa: E402
import time  # noqa: E402

import gevent  # noqa: E402
import requests  # noqa: E402


def user(url: str, todo) -> None:
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Tell a story."}]}
    with requests.Session() as session:
        session.trust_env = False
        for _ in todo:
            pieces = []
            for line in session.post(f"{url}/v1/chat/completions", json=body, stream=True).iter_lines(None):
                if line.startswith(b"data: {"):
                    pieces += [(time.monotonic(), each["delta"]) for each in json.loads(line[6:])["choices"]]


if __name__ == "__main__":
    todo = iter(range(int(sys.argv[3])))
    gevent.joinall([gevent.spawn(user, sys.argv[1], todo) for _ in range(int(sys.argv[2]))], raise_error=True)
