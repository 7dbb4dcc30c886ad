"""A proxy on loopback that can cut the connections which wait for hillclimb's broker."""

import socket
from contextlib import suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread


class Proxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), Forward)
        self.target = ("127.0.0.1", int(address.rpartition(":")[2]))
        self.address = f"tcp://127.0.0.1:{self.server_address[1]}"
        self.waiting = set()
        Thread(target=self.serve_forever, daemon=True).start()

    def cut_waiting(self):
        cut = set(self.waiting)
        for connection in cut:
            connection.shutdown(socket.SHUT_RDWR)
        return cut


class Forward(BaseRequestHandler):
    def handle(self):
        client, waiting = self.request, self.server.waiting
        with suppress(OSError), socket.create_connection(self.server.target) as scheduler:
            while True:
                source = select([client, scheduler], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    break
                if source is scheduler:
                    waiting.discard(client)
                elif b"hillclimb_" in data:
                    waiting.add(client)
                (client if source is scheduler else scheduler).sendall(data)
