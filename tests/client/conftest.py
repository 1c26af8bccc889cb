import pytest

from metrale_load.client.endpoint import Endpoint
from metrale_load.client.session import Session
from tests.raw_server import RawServer


@pytest.fixture
def serve():
    """`serve(response)` gives a server and a session with it. The response is bytes, or RawServer's function."""
    opened = []

    def start(response, tls=None, timeout=60, **endpoint):
        respond = response if callable(response) else lambda link, _: link.sendall(response)
        server = RawServer(respond, tls)
        opened.extend([server, session := Session(Endpoint(server.url, timeout, **endpoint), {"KEY": "sk-hush-hush"})])
        return server, session

    yield start
    for each in opened:
        each.close()
