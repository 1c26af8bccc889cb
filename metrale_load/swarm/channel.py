"""Encrypts and authenticates Locust's ZeroMQ channel with keys that both sides derive from one shared token."""

import hashlib
import hmac
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import gevent
import zmq.green as zmq
from locust.exception import RPCError
from locust.rpc import zmqrpc
from zmq.utils import z85

from metrale_load.addresses import TOKEN, check_exposure, read_token
from metrale_load.errors import InputError

_REFUSALS = 5  # handshakes that fail in a row before a worker gives up


def secure() -> None:
    """Locust has no hook between making a socket and using it, so this wraps its private constructors."""
    base: Callable[..., None] = zmqrpc.BaseSocket.__init__

    def init_base(self: Any, sock_type: int, ipv4_only: bool) -> None:
        base(self, sock_type, ipv4_only)
        self.socket.setsockopt(zmq.LINGER, 1000)
        if sock_type == zmq.ROUTER:
            self.socket.setsockopt(zmq.ROUTER_HANDOVER, 1)  # a worker that reconnects replaces its dead connection
            _guard(self.socket)
        else:
            _introduce(self.socket)

    def checked(init: Callable[..., None]) -> Callable[..., None]:
        def init_end(self: Any, host: str, *rest: object) -> None:
            try:
                check_exposure(host, os.environ)
                init(self, host, *rest)
            except (InputError, RPCError) as error:  # Locust would exit 1, which means a fault of the server
                _leave(str(error))

        return init_end

    zmqrpc.BaseSocket.__init__ = init_base  # type: ignore[method-assign]
    for end in (zmqrpc.Server, zmqrpc.Client):
        end.__init__ = checked(end.__init__)  # type: ignore[method-assign]


def _keys(role: str) -> tuple[bytes, bytes] | None:
    """A public and a secret key."""
    if not (token := read_token(os.environ)):
        return None
    secret = z85.encode(hashlib.pbkdf2_hmac("sha256", token.encode(), f"metrale-load {role}".encode(), 20_000))
    return zmq.curve_public(secret), secret


def _guard(socket: Any) -> None:
    master, worker = _keys("master"), _keys("worker")
    if not master or not worker:
        return
    socket.curve_secretkey, socket.curve_server = master[1], True
    # CURVE alone admits any client that knows the master's public key. This handler admits only the workers' key.
    handler = socket.context.socket(zmq.REP)
    handler.linger = 0
    handler.bind("inproc://zeromq.zap.01")

    def answer() -> None:
        while True:
            version, request, *_, key = handler.recv_multipart()
            known = hmac.compare_digest(key, z85.decode(worker[0]))
            handler.send_multipart([version, request, b"200" if known else b"400", b"", b"", b""])

    gevent.spawn(answer)


def _introduce(socket: Any) -> None:
    master, worker = _keys("master"), _keys("worker")
    if master and worker:
        socket.curve_serverkey = master[0]
        socket.curve_publickey, socket.curve_secretkey = worker
    failed = (
        zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    )
    monitor = socket.get_monitor_socket(failed | zmq.EVENT_HANDSHAKE_SUCCEEDED)
    monitor.linger = 0

    def watch() -> None:
        for _ in range(_REFUSALS):
            event = int.from_bytes(monitor.recv_multipart()[0][:2], sys.byteorder)
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                socket.disable_monitor()
                monitor.close()
                return
            if event != zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL:  # ZeroMQ does not try again after these
                break
        _leave(f"The master refused this worker. Set {TOKEN} to the same value on both.")

    gevent.spawn(watch)


def _leave(message: str) -> NoReturn:
    print(InputError(message).line, file=sys.stderr)
    sys.exit(2)
