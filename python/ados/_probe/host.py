"""Where a stop is listed and how debug clients reach it: its own session, or a listener's."""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakSet

from . import link
from .link import Link
from .originals import os, socket
from .registry import registry

# Room for the largest file that can be an answer, in base64.
_LARGEST_MESSAGE = 96 << 20
_LONGEST_HEADER = 1024
_CHANNEL = struct.Struct(">I")
_CHUNK = 1 << 18


def connect(stop_id: str, keeper: str) -> Host | None:
    """Returns `None` outside any session, and raises `OSError` if the session is out of reach."""
    if registry.dial is not None:
        return RelayedHost(registry.dial())
    path = keeper or os.environ.get("ADOS_KEEPER")
    return SessionHost(path, stop_id) if path else None


def is_in_session() -> bool:
    return registry.dial is not None or bool(os.environ.get("ADOS_SESSION"))


class Client:
    """One DAP connection. `write` takes bytes to send; none at all closes it."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.write = write
        # An editor stays connected from one stop to the next; the binary connects for each command.
        self.is_editor = False
        self._received = bytearray()
        self._sequence = 0

    def send(self, message: dict[str, Any]) -> None:
        self._sequence += 1
        body = link.encode({"seq": self._sequence, **message})
        self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def send_event(self, event: str, **body: object) -> None:
        self.send({"type": "event", "event": event, "body": body})

    def close(self) -> None:
        self.write(b"")

    def feed(self, data: bytes | bytearray) -> list[dict[str, Any]]:
        """Returns the messages that are now complete."""
        received = self._received
        received += data
        messages: list[dict[str, Any]] = []
        while (end := received.find(b"\r\n\r\n", 0, _LONGEST_HEADER)) >= 0:
            start, length = end + 4, _content_length(bytes(received[:end]))
            if len(received) < start + length:
                return messages
            messages.append(link.decode(received[start : start + length]))
            del received[: start + length]
        if len(received) >= _LONGEST_HEADER:
            raise ConnectionError("a DAP header has no end")
        return messages


def _content_length(header: bytes) -> int:
    for line in header.split(b"\r\n"):
        name, _, value = (part.strip() for part in line.partition(b":"))
        if name.lower() == b"content-length" and value.isdigit() and int(value) <= _LARGEST_MESSAGE:
            return int(value)
    raise ConnectionError("a DAP header has no usable Content-Length")


class Host:
    """Serves one stop. A failure here never reaches the program: it sets `lost` instead."""

    address = ""

    def __init__(self, owner: Link) -> None:
        self.lost: OSError | None = None
        self.requests: deque[tuple[Client, dict[str, Any]]] = deque()
        self._link = owner
        self._clients: dict[int, Client] = {}
        # The type of each request that has had no reply yet, oldest first.
        self._unconfirmed: deque[str] = deque()
        _hosts.add(self)

    def list_stop(self, stop: dict[str, Any]) -> None:
        self._tell({"type": "open_stop", "stop": {**stop, "address": self.address}})
        self.confirm()

    def unlist_stop(self, stop_id: str) -> None:
        self._tell({"type": "close_stop", "id": stop_id})
        self.confirm()

    def record(self, kind: str, data: dict[str, Any]) -> None:
        """Doesn't wait: what has been sent gets stored even if this process dies."""
        self._tell({"type": "record", "kind": kind, "data": data})

    def confirm(self) -> None:
        """Waits until all that was sent is stored."""
        while self._unconfirmed and self.lost is None:
            self._read_link()

    def fds(self) -> list[int]:
        return [] if self.lost else [self._link.socket.fileno()]

    def read(self, ready: set[int]) -> None:
        """Moves what has arrived to `requests`."""
        if self.lost is None and self._link.socket.fileno() in ready:
            self._read_link()

    def welcome_editors(self) -> list[Client]:
        """Takes over those that were at an earlier stop."""
        return []

    def part_with_editors(self, keep: Client | None = None) -> None:
        """Leaves them connected, for the next stop."""

    def dismiss(self, why: str, keep: Client | None = None) -> None:
        """Tells the clients that the stop is over, and why."""
        for client in list(self._clients.values()):
            if client is not keep:
                client.send_event("terminated", reason=why)
                client.close()
        self.requests.clear()

    def close(self) -> None:
        self.confirm()
        self.part_with_editors()
        self.dismiss("answered")
        self.lost = self.lost or ConnectionError("the stop is over")
        self._link.close()

    def disown(self) -> None:
        """In a forked child, which would take the parent's replies and keep its stop listed."""
        self.lost = ConnectionError("the stop belongs to the parent process")
        self._link.close()

    def _on_channel(self, payload: bytearray) -> None:
        raise ConnectionError("only a listener relays clients")

    def _tell(self, message: dict[str, Any]) -> None:
        self._unconfirmed.append(message["type"])
        self._send_frame(link.JSON, link.encode(message))

    def _send_frame(self, kind: int, payload: bytes) -> None:
        if self.lost is None:
            try:
                self._link.send_frame(kind, payload)
            except OSError as error:
                self.lost = error

    def _read_link(self) -> None:
        try:
            kind, payload = self._link.receive_frame()
            if kind == link.CHANNEL:
                self._on_channel(payload)
            elif kind == link.JSON:
                self._on_reply(link.decode(payload))
        except OSError as error:
            self.lost = error

    def _on_reply(self, reply: dict[str, Any]) -> None:
        if reply.get("type") not in ("done", "refused") or not self._unconfirmed:
            return
        # An event that can't be stored, on a full disk say, is no reason to end the stop.
        if self._unconfirmed.popleft() == "open_stop" and reply["type"] == "refused":
            raise ConnectionError(reply.get("message"))

    def _feed(self, client: Client, data: bytes | bytearray) -> None:
        try:
            self.requests.extend((client, message) for message in client.feed(data))
        except ConnectionError:
            client.close()


class SessionHost(Host):
    """The stop has a socket of its own, beside its keeper's."""

    def __init__(self, keeper: str, stop_id: str) -> None:
        self._server: socket.socket | None = None
        self._connections: dict[int, socket.socket] = {}
        super().__init__(link.connect_unix(keeper))
        self._path = os.path.join(os.path.dirname(keeper), f"stop-{stop_id}.sock")
        self.address = f"unix:{self._path}"
        try:
            self._link.expect_hello()
            self._server = link.listen_unix(self._path)
        except BaseException:
            self._link.close()
            raise

    def fds(self) -> list[int]:
        server = [] if self._server is None else [self._server.fileno()]
        return [*super().fds(), *server, *self._connections]

    def read(self, ready: set[int]) -> None:
        super().read(ready)
        for fd in ready & self._connections.keys():
            try:
                data = self._connections[fd].recv(_CHUNK)
            except OSError:
                data = b""
            if data:
                self._feed(self._clients[fd], data)
            else:
                self._clients[fd].close()
        if self._server is not None and self._server.fileno() in ready:
            self._accept(self._server)

    def welcome_editors(self) -> list[Client]:
        editors, registry.editors = registry.editors, []
        for connection, client in editors:
            client.write = partial(self._write, connection)
            self._connections[connection.fileno()] = connection
            self._clients[connection.fileno()] = client
        return [client for _, client in editors]

    def part_with_editors(self, keep: Client | None = None) -> None:
        for fd, client in list(self._clients.items()):
            if client.is_editor and client is not keep:
                client.send_event("continued", threadId=1, allThreadsContinued=True)
                if self._clients.pop(fd, None) is not None:
                    registry.editors.append((self._connections.pop(fd), client))

    def dismiss(self, why: str, keep: Client | None = None) -> None:
        server, self._server = self._server, None
        if server is not None:
            with suppress(OSError):
                os.unlink(self._path)
            # Those still in the queue are told as well.
            self._accept(server)
            server.close()
        super().dismiss(why, keep)

    def disown(self) -> None:
        super().disown()
        for endpoint in filter(None, (self._server, *self._connections.values())):
            endpoint.close()
        self._server, self._connections = None, {}

    def _accept(self, server: socket.socket) -> None:
        with suppress(OSError):
            while True:
                # `accept` would wrap it in whatever a test has made of `socket.socket`.
                descriptor, _ = server._accept()  # type: ignore[attr-defined]
                connection = socket.socket(fileno=descriptor)
                if not link.is_own(connection):
                    connection.close()
                    continue
                connection.settimeout(link.PATIENCE)
                self._connections[connection.fileno()] = connection
                self._clients[connection.fileno()] = Client(partial(self._write, connection))

    def _write(self, connection: socket.socket, data: bytes) -> None:
        with suppress(OSError):
            if data:
                return connection.sendall(data, socket.MSG_NOSIGNAL)
        self._clients.pop(connection.fileno(), None)
        self._connections.pop(connection.fileno(), None)
        return connection.close()


class RelayedHost(Host):
    """The listener makes the socket, and relays each client's bytes on a numbered channel."""

    def _on_channel(self, payload: bytearray) -> None:
        channel, data = int.from_bytes(payload[: _CHANNEL.size], "big"), payload[_CHANNEL.size :]
        if not data:
            self._clients.pop(channel, None)
            return
        if channel not in self._clients:
            self._clients[channel] = Client(partial(self._write, channel))
        self._feed(self._clients[channel], data)

    def _write(self, channel: int, data: bytes) -> None:
        if not data:
            self._clients.pop(channel, None)
        for start in range(0, len(data) or 1, _CHUNK):
            self._send_frame(link.CHANNEL, _CHANNEL.pack(channel) + data[start : start + _CHUNK])


def _disown_all() -> None:
    for each in list(_hosts):
        each.disown()


_hosts: WeakSet[Host] = WeakSet()
os.register_at_fork(after_in_child=_disown_all)
