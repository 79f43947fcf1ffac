"""Reads scanline OpenEXR files that are uncompressed or zipped, without the library that wrote them."""

import io
import struct
import zlib

import numpy as np

SAMPLE_TYPES = ["<u4", "<f2", "<f4"]
LINES_PER_BLOCK = {0: 1, 2: 1, 3: 16}  # by compression: none, ZIPS, ZIP


def read_string(stream):
    return b"".join(iter(lambda: stream.read(1), b"\0")).decode()


def unpack(stream, layout):
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def unzip(block):
    """Undoes deflate, then the differencing, then the split into even and odd bytes."""
    deltas = np.frombuffer(zlib.decompress(block), np.uint8).astype(int)
    deltas[1:] -= 128
    return deltas.cumsum().astype(np.uint8).reshape(2, -1).T.tobytes()


def read_exr(path):
    """Each channel by its name, indexed by y and x."""
    stream = io.BytesIO(path.read_bytes())
    assert unpack(stream, "<4sB3x") == (b"\x76\x2f\x31\x01", 2)
    header = {}
    while name := read_string(stream):
        read_string(stream)
        header[name] = io.BytesIO(stream.read(*unpack(stream, "<i")))

    left, top, right, bottom = unpack(header["dataWindow"], "<4i")
    height = bottom - top + 1
    fields = []
    while name := read_string(header["channels"]):
        fields.append((name, SAMPLE_TYPES[unpack(header["channels"], "<i12x")[0]], (right - left + 1,)))

    lines = np.zeros(height, fields)
    step = LINES_PER_BLOCK[unpack(header["compression"], "B")[0]]
    for offset in unpack(stream, f"<{-(-height // step)}Q"):
        stream.seek(offset)
        y, size = unpack(stream, "<2i")
        block, rows = stream.read(size), lines[y - top : y - top + step]
        rows[:] = np.frombuffer(block if size == rows.nbytes else unzip(block), lines.dtype)
    return {name: lines[name] for name in lines.dtype.names}
