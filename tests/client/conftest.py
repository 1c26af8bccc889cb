import pytest

from metrale_load.client.endpoint import Endpoint
from metrale_load.client.multi import Multi
from metrale_load.client.session import Session
from tests.raw_server import RawServer


@pytest.fixture
def serve():
    """`serve(response)` gives a server and a session with it. The response is bytes, or RawServer's function."""
    servers = []

    def start(response, tls=None, timeout=60, **endpoint):
        respond = response if callable(response) else lambda link, _: link.sendall(response)
        servers.append(RawServer(respond, tls))
        return servers[-1], Session(Multi(), Endpoint(servers[-1].url, timeout, **endpoint), {"KEY": "sk-hush-hush"})

    yield start
    for each in servers:
        each.close()
