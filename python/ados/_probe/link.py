"""A connection to a keeper or a listener. A frame is a kind, a 4-byte length and a payload."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from typing import Any

from .originals import json, os, socket

VERSION = 1
LARGEST_FRAME = 1 << 20
# For any one step of talking to a machine.
PATIENCE = 10.0

JSON, BYTES, CHANNEL = range(3)
_HEADER = struct.Struct(">BI")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_PEER = struct.Struct("3i")
# The size of `sun_path`, less its final zero.
_LONGEST_PATH = 107


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection

    def send(self, message: dict[str, Any]) -> None:
        self.send_frame(JSON, encode(message))

    def send_frame(self, kind: int, payload: bytes | memoryview) -> None:
        self.socket.sendall(_HEADER.pack(kind, len(payload)) + payload, socket.MSG_NOSIGNAL)

    def send_bytes(self, parts: Iterable[bytes | memoryview]) -> None:
        for part in parts:
            for start in range(0, len(part), LARGEST_FRAME):
                self.send_frame(BYTES, part[start : start + LARGEST_FRAME])

    def receive_frame(self) -> tuple[int, bytearray]:
        kind, length = _HEADER.unpack(self._read(_HEADER.size))
        if kind > CHANNEL or length > LARGEST_FRAME:
            raise ConnectionError("the other end does not speak the ados protocol")
        return kind, self._read(length)

    def expect(self, *types: str) -> dict[str, Any]:
        kind, payload = self.receive_frame()
        message = decode(payload) if kind == JSON else {}
        if message.get("type") not in types:
            raise ConnectionError(message.get("message") or f"expected a {types[0]} message")
        return message

    def expect_hello(self) -> dict[str, Any]:
        hello = self.expect("hello")
        if hello.get("version") != VERSION:
            raise ConnectionError(
                f"ados speaks protocol {hello.get('version')} and this package speaks {VERSION}"
            )
        return hello

    def close(self) -> None:
        self.socket.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = self.socket.recv_into(rest)
            if count == 0:
                raise ConnectionError("the connection was closed")
            rest = rest[count:]
        return data


def encode(message: dict[str, Any]) -> bytes:
    # A lone surrogate is valid in a Python string, and nowhere else.
    return _ENCODER.encode(message).encode(errors="replace")


def decode(payload: bytes | bytearray) -> dict[str, Any]:
    try:
        message = json.loads(payload.decode())
    except (ValueError, RecursionError) as error:
        raise ConnectionError(f"a message is not JSON: {error}") from None
    if not isinstance(message, dict):
        raise ConnectionError("a message is not a JSON object")
    return message


def connect_unix(path: str) -> Link:
    connection = _unix_socket(path, socket.socket.connect)
    if not is_own(connection):
        connection.close()
        raise PermissionError(f"{path} is served by another user")
    return Link(connection)


def listen_unix(path: str) -> socket.socket:
    server = _unix_socket(path, socket.socket.bind)
    server.listen()
    server.setblocking(False)
    return server


def is_own(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size)
    _, uid, _ = _PEER.unpack(credentials)
    return bool(uid == os.geteuid())


def _unix_socket(path: str, attach: Callable[[socket.socket, str], None]) -> socket.socket:
    endpoint = socket.socket(socket.AF_UNIX)
    endpoint.settimeout(PATIENCE)
    try:
        if len(os.fsencode(path)) <= _LONGEST_PATH:
            attach(endpoint, path)
        else:
            folder = os.open(os.path.dirname(path), os.O_PATH)
            try:
                attach(endpoint, f"/proc/self/fd/{folder}/{os.path.basename(path)}")
            finally:
                os.close(folder)
    except BaseException:
        endpoint.close()
        raise
    return endpoint
