"""Writes .rgd dumps whose answers are known by construction."""

import json
import struct

ADDRESS = 0x4_0000_0000
USER_MODE, KERNEL = 0x50434145, 0xE43C9C8E
DRIVER = 2 << 28
# A step of the clock is 32 ticks, and so a millisecond.
TICKS_PER_SECOND = 32_000


def zstd_frame(blocks):
    """Of (bytes, count) pairs, as raw blocks or runs of one byte."""
    frame = bytearray(b"\x28\xb5\x2f\xfd\x00\x38")
    for number, (data, count) in enumerate(blocks, 1):
        frame += (count << 3 | (count != len(data)) << 1 | (number == len(blocks))).to_bytes(3, "little") + data
    return bytes(frame)


def container(chunks):
    """Each is a name, a header and data; then, if the data is compressed, its claimed length."""
    body, index = bytearray(), bytearray()
    for name, header, data, *claimed in chunks:
        at = 32 + len(body)
        places = (at, len(header), at + len(header), len(data), sum(claimed))
        index += struct.pack("<16sB3xI5q", name.encode(), len(claimed), 1, *places)
        body += header + data
    return b"AMD_RDF " + struct.pack("<IIqq", 3, 0, 32 + len(body), len(index)) + body + index


def events(provider, listed, now_ms=0):
    header = struct.pack("<HHIIIQQ", 0, 1, 0, provider, 32, now_ms, TICKS_PER_SECOND)
    data = b"".join(struct.pack("<BBH", kind, 0, len(body)) + body for kind, body in listed)
    return "DDEvent", header, struct.pack("<HH", 0, 1) + header + data


class Markers:
    """One command buffer."""

    def __init__(self, number):
        self.number, self.events, self.count = number, [], 0

    def add(self, name, source=0, holds=lambda: None, detail=None):
        self.count += 1
        word = source | self.count
        self.events.append((16, struct.pack("<IIH", self.number, word, len(name)) + name.encode()))
        if detail:
            self.events.append((19, struct.pack("<IIH", self.number, word, len(detail)) + detail))
        holds()
        self.events.append((17, struct.pack("<II", self.number, word)))
        return word

    def after(self, top, bottom):
        return [(18, struct.pack("<III", self.number, top, bottom)), *self.events]


def token(size, *fields):
    return sum(value << bit for bit, value in fields).to_bytes(size, "little")


def clock(ms):
    return token(12, (4, ms), (64, TICKS_PER_SECOND))


def image(number, address, width, height, old):
    side = 13 if old else 14
    sizes = [(56 + 37, width - 1), (56 + 37 + side, height - 1), (56 + 49 + 3 * side, 71)]
    created = token(45 if old else 46, (0, 13), (8, number), *sizes)
    return created + token(17, (0, 7), (8, address), (56, 8 * width * height), (104, number))


def destroy(number):
    return token(5, (0, 15), (8, number))


def name(text, key, lateness_ms):
    data = text.encode() + struct.pack("<xIQ", key, 32 * lateness_ms)
    return token(4, (0, 4), (8, 6), (12, len(data))) + data


def dump(old=False, fault=True, draws=1, bottom_is_parent=False, extra=()):
    """Frame holds Shadows, whose `draws` have finished, then Blur, whose nested buffer dispatches, and Sky.

    Id 5 is the image First from 10 to 20 ms, Second from 30 to 41 ms at the same address, and then Elsewhere. All
    their names come a second late. The fault is at 50 ms.
    """
    main, nested, done = Markers(0x20), Markers(0x21), Markers(0x1F)
    words = {}

    def shadows():
        for _ in range(draws):
            words["draw"] = main.add("DrawIndexed", DRIVER, detail=struct.pack("<B7I", 3, 1, 36, 2, 0, 0, 0, 0))

    def frame():
        words["Shadows"] = main.add("Shadows", holds=shadows)
        words["Blur"] = main.add("Blur", detail=struct.pack("<BI", 8, nested.number))
        main.add("Sky", holds=lambda: main.add("Barrier", DRIVER))

    main.add("Frame", holds=frame)
    nested.add("Dispatch", DRIVER, detail=struct.pack("<B4I", 5, 0, 8, 4, 1))
    done.add("Earlier frame")
    markers = done.after(0xFFFFBBBB, 0xFFFFBBBB) + nested.after(0, 0)
    markers += main.after(words["Blur"], words["Shadows" if bottom_is_parent else "draw"])

    memory = clock(0) + token(12, (0, 12), (8, 4095), (34, ADDRESS))
    memory += b"".join(image(100 + n, 2 * ADDRESS + (n << 16), 8, 8, old) for n in range(draws))
    memory += clock(10) + image(5, ADDRESS, 512, 512, old) + clock(20) + destroy(5)
    memory += clock(30) + image(5, ADDRESS, 640, 360, old) + clock(41) + destroy(5) + token(7, (0, 11), (8, ADDRESS))
    memory += clock(45) + image(5, 3 * ADDRESS, 4, 4, old)
    names = (
        clock(1011)
        + name("First", 5, 1000)
        + clock(1043)
        + name("Second", 5, 1000)
        + clock(1046)
        + name("Elsewhere", 5, 1000)
    )

    def stream(number, data):
        return "RmtData", struct.pack("<IIQIHH", 1, 1, len(data), number, 1, 5 if old else 9), data

    system = {"os": {"name": "Windows", "hostname": "SECRET-PC"}, "processes": [{"name": "secret.exe"}]}
    faults = [(99, b"not yet known"), *[(16, struct.pack("<IIQH", 1, 0, ADDRESS + 0x1000, 0))] * fault]
    # A token straddles the two chunks of a stream.
    streams = [
        stream(1, memory[:30]),
        (*stream(2, zstd_frame([(names, len(names))])), len(names)),
        stream(1, memory[30:]),
    ]
    chunks = [events(USER_MODE, markers), events(KERNEL, faults, 50), ("SystemInfo", b"", json.dumps(system).encode())]
    return container([*extra, *chunks, *streams, ("NotYetKnownChunk", b"1", b"2")])
