"""Captures that have been changed behind gpuwhy's back."""

import contextlib
import random
import shutil
import sqlite3
import struct
import subprocess

import pytest
from harness import BUNDLE, Capture, F, color, gpuwhy, gpuwhy_json


def zstd(data, *options):
    return subprocess.run([BUNDLE / "bin/zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


@contextlib.contextmanager
def edited(capture, path):
    shutil.copy(capture.path, path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        yield database


def test_one_corrupted_uniform_fails_verification(captured, tmp_path):
    # The red of the square "Front", which no other stored bytes look like.
    red, other = struct.pack("<I", 0x3F3CAFE0), struct.pack("<f", 50 / 255)
    corrupt = Capture(tmp_path / "corrupt.gpuwhy")
    changed = 0
    with edited(captured("steps"), corrupt.path) as database:
        for chunk, data in database.execute("SELECT id, data FROM chunks").fetchall():
            plain = zstd(data, "-d")
            changed += plain.count(red)
            database.execute("UPDATE chunks SET data = ? WHERE id = ?", (zstd(plain.replace(red, other)), chunk))
    assert changed == 1

    answer = gpuwhy_json("replay", corrupt.path, "--verify", status=1)
    assert answer["verified"] is False
    [picture] = [one for one in answer["mismatches"] if one["unit"] == "pixels"]
    assert (picture["different"], picture["first_pixel"]) == (32 * 32, [24, 24])
    # Pictures come from replay, and the screenshot from the program.
    assert corrupt.pixel(30, 30) == color(50, 0, 100 + F)
    assert corrupt.picture(screenshot=True)[30, 30].tolist() == [188, 0, 100 + F]


def test_flipped_bit_in_stored_contents_is_noticed(captured, tmp_path):
    with edited(captured("many"), tmp_path / "f.gpuwhy") as database:
        chunk, data = database.execute("SELECT id, data FROM chunks ORDER BY length(data) DESC").fetchone()
        flipped = data[:1000] + bytes([data[1000] ^ 1]) + data[1001:]
        database.execute("UPDATE chunks SET data = ? WHERE id = ?", (flipped, chunk))
    assert "is damaged" in gpuwhy("replay", tmp_path / "f.gpuwhy", status=2).stderr


@pytest.mark.parametrize("seed", range(12))
def test_scrambled_rows_give_an_answer_or_an_error(captured, tmp_path, seed):
    chance = random.Random(seed)
    path = tmp_path / "f.gpuwhy"
    with edited(captured(chance.choice(["steps", "dynamic", "textures", "compute"])), path) as database:
        for table in ("event_rows", "objects", "replay_data"):
            rows = database.execute(f"SELECT id, payload FROM {table} WHERE typeof(payload) = 'blob'").fetchall()
            row, payload = chance.choice(rows)
            at = chance.randrange(len(payload))
            scrambled = payload[:at] + chance.randbytes(chance.randint(0, 3)) + payload[at + 1 :]
            database.execute(f"UPDATE {table} SET payload = ? WHERE id = ?", (scrambled, row))
            if table == "event_rows":
                event = row
        for table, column in [("event_rows", "parent"), ("passes", "last_event"), ("targets", "mip")]:
            value = chance.choice([-1, 0, 1, 2**31, 2**63 - 1])
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid % 3 = ?", (value, seed % 3))
    for verb, *rest in [["events"], ["event", event], ["passes"], ["shader"], ["pixel", "1,1", "--hang-timeout", 20]]:
        done = gpuwhy(verb, path, *rest, status=None)
        assert done.returncode in (0, 2), done.stderr
        assert done.returncode == 0 or done.stderr.splitlines()[-1].startswith("gpuwhy: ")
