"""Logging in to an `ados listen` session, and the values that are kept there."""

from __future__ import annotations

import hmac
import os
import socket
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from .._probe import link
from .._probe.link import Link
from .._probe.registry import registry
from .._probe.terminal import note
from ._packing import check_id, pack, unpack
from ._values import span

TOKEN_VARIABLE = "ADOS_TOKEN"


def login(hint: object) -> None:
    if not (isinstance(hint, str) and hint.startswith(("unix:", "tcp://"))):
        note("ready" if hint is None else f"ready (hint: {hint})")
        return
    if hint.startswith("unix:"):
        place = hint
        dial = partial(_dial_unix, os.path.abspath(hint.removeprefix("unix:")))
    else:
        url = urlsplit(hint)
        if not url.hostname or url.port is None:
            raise ValueError("a TCP address looks like tcp://TOKEN@HOST:PORT")
        if not (token := url.username or os.environ.get(TOKEN_VARIABLE)):
            raise ValueError(f"the address has no token, and {TOKEN_VARIABLE} is not set")
        place = f"tcp://{url.netloc.rpartition('@')[2]}"
        dial = partial(_dial_tcp, url.hostname, url.port, token)
    try:
        dial().close()
    except OSError as error:
        kind = PermissionError if isinstance(error, PermissionError) else ConnectionError
        raise kind(f"can't log in at {place}: {error}") from None
    registry.dial = dial
    note(f"logged in at {place}")


def is_logged_in() -> bool:
    return registry.dial is not None


def write(value_id: str, value: object, ttl: float | None) -> None:
    check_id(value_id)
    life = None if ttl is None else span("ttl", ttl)
    pieces = pack(value_id, value)
    with _dial() as listener:
        size = sum(map(len, pieces))
        listener.send({"type": "put_value", "id": value_id, "size": size, "ttl": life})
        listener.send_bytes(pieces)
        listener.expect("done")


def read(value_id: str, timeout: float | None) -> Any:
    check_id(value_id)
    wait = 0 if timeout is None else span("timeout", timeout)
    with _dial() as listener:
        listener.send({"type": "get_value", "id": value_id, "timeout": wait})
        listener.socket.settimeout(wait + link.PATIENCE)
        reply = listener.expect("value", "missing")
        if reply["type"] == "missing":
            if timeout is None:
                return None
            raise TimeoutError(f"no value {value_id!r} arrived within {timeout:g} s")
        listener.socket.settimeout(link.PATIENCE)
        image = bytearray()
        while len(image) < reply["size"]:
            image += listener.receive_frame()[1]
    return unpack(memoryview(image))


def delete(value_id: str) -> None:
    with _dial() as listener:
        listener.send({"type": "delete_value", "id": value_id})
        listener.expect("done")


def _dial() -> closing[Link]:
    assert registry.dial is not None
    try:
        return closing(registry.dial())
    except OSError as error:
        raise ConnectionError(f"the listener is out of reach: {error}") from None


def _dial_unix(path: str) -> Link:
    listener = link.connect_unix(path)
    try:
        listener.expect_hello()
    except BaseException:
        listener.close()
        raise
    return listener


def _dial_tcp(host: str, port: int, token: str) -> Link:
    listener = Link(socket.create_connection((host, port), link.PATIENCE))
    try:
        listener.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        _prove(listener, token)
    except BaseException:
        listener.close()
        raise
    return listener


def _prove(listener: Link, token: str) -> None:
    """Each end shows that it has the token, which itself never travels."""
    theirs, ours = listener.expect_hello().get("nonce"), os.urandom(16).hex()

    def proof(role: str) -> str:
        return hmac.new(token.encode(), f"{role} {theirs} {ours}".encode(), "sha256").hexdigest()

    listener.send({"type": "prove", "nonce": ours, "proof": proof("client")})
    reply = listener.expect("proved", "denied")
    if reply["type"] == "denied":
        raise PermissionError("the token is wrong")
    if not hmac.compare_digest(ascii(reply.get("proof")), ascii(proof("listener"))):
        raise PermissionError("the other end does not have the token")
    if reply.get("access") != "full":
        raise PermissionError("this token may only look")
