"""A shared value as bytes. The `ados` binary reads and writes the same format.

`MAGIC`, a 4-byte big-endian length, a JSON header, then the parts, each at a multiple of 64. The
header has the `id`, the `format` (`bytes`, `text`, `json` or `pickle`), the Python `type` and the
parts' `sizes`. A pickle's further parts are its out-of-band buffers, and a small one that is plain
data also has its `json` in the header, for readers that can't unpickle.
"""

from __future__ import annotations

import json
import pickle
from contextlib import suppress
from typing import Any, Union

MAGIC = b"adosval1"
LONGEST_ID = 4096
_ALIGNMENT = 64
_LARGEST_WITH_JSON = 1 << 18

Part = Union[bytes, memoryview]


def check_id(value_id: str) -> None:
    if not isinstance(value_id, str):
        raise TypeError(f"a value's id must be a string, not {type(value_id).__name__}")
    if len(value_id.encode()) > LONGEST_ID:
        raise ValueError(f"a value's id may be {LONGEST_ID} bytes long at most")


def pack(value_id: str, value: object) -> list[Part]:
    """The pieces to write one after another. Arrays among them are not copied."""
    header: dict[str, Any] = {"id": value_id, "type": type(value).__name__}
    parts = _parts(value, header)
    header["sizes"] = [len(part) for part in parts]
    encoded = json.dumps(header).encode()
    pieces: list[Part] = [MAGIC + len(encoded).to_bytes(4, "big") + encoded]
    offset = len(pieces[0])
    for part in parts:
        pieces += [bytes(-offset % _ALIGNMENT), part]
        offset += -offset % _ALIGNMENT + len(part)
    return pieces


def unpack(image: memoryview) -> Any:
    """Arrays in the result are views of `image`."""
    if image[: len(MAGIC)] != MAGIC:
        raise ValueError("the value was written by another version of ados")
    start = len(MAGIC) + 4
    offset = start + int.from_bytes(image[len(MAGIC) : start], "big")
    header = json.loads(bytes(image[start:offset]))
    parts = []
    for size in header["sizes"]:
        offset += -offset % _ALIGNMENT
        parts.append(image[offset : offset + size])
        offset += size
    if header["format"] == "pickle":
        return pickle.loads(parts[0], buffers=parts[1:])
    if header["format"] == "bytes":
        return bytes(parts[0])
    text = str(parts[0], "utf-8")
    return json.loads(text) if header["format"] == "json" else text


def _parts(value: object, header: dict[str, Any]) -> list[Part]:
    if type(value) is bytes:
        header["format"] = "bytes"
        return [value]
    if type(value) is str:
        with suppress(UnicodeEncodeError):
            header["format"] = "text"
            return [value.encode()]
    header["format"] = "pickle"
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    if not buffers and len(pickled) <= _LARGEST_WITH_JSON and (text := _as_json(value)):
        header["json"] = text
    return [pickled, *(buffer.raw() for buffer in buffers)]


def _as_json(value: object) -> str | None:
    chunks, size = [], 0
    try:
        # Piece by piece: an object that a pickle holds once may be written out countless times.
        for chunk in json.JSONEncoder(allow_nan=False).iterencode(value):
            chunks.append(chunk)
            size += len(chunk)
            if size > 4 * _LARGEST_WITH_JSON:
                return None
    except (TypeError, ValueError, RecursionError):
        return None
    return "".join(chunks)
