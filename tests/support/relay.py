"""A loopback relay in front of a test server, to play a network that fails."""

import socket
import threading
from contextlib import suppress

from tests.support.servers import HOST


class Relay:
    def __init__(self, server):
        self._target = (HOST, server.port)
        self._listener = socket.create_server((HOST, 0))
        self._ends = []
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def reroute(self, url):
        return url.replace(f":{self._target[1]}/", f":{self._listener.getsockname()[1]}/")

    def cut(self):
        """Drop every connection. New ones are still accepted."""
        while self._ends:
            _hang_up(self._ends.pop())

    def freeze(self):
        """Pass nothing more, and tell nobody."""
        self._flowing.clear()

    def close(self):
        _hang_up(self._listener)
        self.cut()
        self._flowing.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._ends += [client, server]
                for pair in ((client, server), (server, client)):
                    threading.Thread(target=self._pass, args=pair, daemon=True).start()

    def _pass(self, sender, receiver):
        with suppress(OSError):
            while (data := sender.recv(65_536)) and self._flowing.wait():
                receiver.sendall(data)
        _hang_up(receiver)


def _hang_up(end):
    with suppress(OSError), end:
        end.shutdown(socket.SHUT_RDWR)
