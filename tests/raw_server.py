"""A server that sends exactly the bytes that a test gives it."""

import re
import socket
import threading
from contextlib import suppress


class RawServer:
    """`respond(connection, request_bytes)` answers one request, and returns true to keep the connection."""

    def __init__(self, respond, tls=None):
        self.requests = []
        self.connections = 0
        self._respond, self._tls = respond, tls
        self._door = socket.create_server(("127.0.0.1", 0))
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._door.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._door.shutdown(socket.SHUT_RDWR)
        self._door.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._door.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, plain):
        with suppress(OSError), plain, self._tls.wrap_socket(plain, server_side=True) if self._tls else plain as link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while request := _read_request(link):
                self.requests.append(request)
                if not self._respond(link, request):
                    return


def _read_request(link):
    data = b""
    while chunk := link.recv(1 << 16):
        data += chunk
        head, ended, body = data.partition(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
        if ended and len(body) >= (int(length[1]) if length else 0):
            return data
    return b""
