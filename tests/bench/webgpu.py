"""Measures pages beside the same browser without the recorder, and imports of large .wgpuc files beside a copy."""

import os
import random
import shutil
import statistics
import subprocess
import time

import pages
import wgpuc
from programs import GPUWHY
from tables import MIB, mib, table

ROUNDS = 5
SECONDS = 4
SCENES = [
    ("three.js", "three_scene"),
    ("three.js, 4,000 draws", "three_scene&count=2000"),
    ("Babylon.js", "babylon_scene"),
    ("200 passes", "chain&copies=200"),
]
# Mebibytes of payloads, and draws.
FILES = [(90, 20_000), (900, 200_000)]


def rate_of_plain_page(site, url, folder):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    flags = [f"--user-data-dir={folder / 'profile'}", "--remote-debugging-port=0"]
    with subprocess.Popen([*pages.CHROMIUM, *flags, url], env=environment, stderr=subprocess.DEVNULL) as browser:
        rate = float(site.reports.get(timeout=120))
        browser.terminate()
    shutil.rmtree(folder / "profile", ignore_errors=True)
    return rate


def rate_under_recorder(site, url):
    subprocess.run([GPUWHY, "launch-browser", "--software", url], check=True, stdout=subprocess.DEVNULL)
    rate = float(site.reports.get(timeout=120))
    subprocess.run([GPUWHY, "close-browser"], check=True, stdout=subprocess.DEVNULL)
    return rate


def idle_pages(folder):
    rows = []
    with pages.serve() as site:
        for label, query in SCENES:
            url = site.url(f"{query}&report={SECONDS}")
            pairs = [(rate_of_plain_page(site, url, folder), rate_under_recorder(site, url)) for _ in range(ROUNDS)]
            shares = sorted(ours / plain for plain, ours in pairs)
            rates = [f"{statistics.median(side):.1f}" for side in zip(*pairs, strict=True)]
            rows.append([label, *rates, f"{statistics.median(shares):.0%} ({shares[0]:.0%} to {shares[-1]:.0%})"])
    table(["page", "frames a second, plain", "under the idle recorder", "kept"], rows)


def write_large(path, mebibytes, draws):
    """Each mebibyte is a buffer of its own, of which half is noise."""
    document, payloads = wgpuc.numbered(wgpuc.frame())
    sizes = [round(len(data) / 8) * 8 for data in payloads] + [MIB] * mebibytes
    commands = document["commands"]
    bind, draw = commands[6], commands[wgpuc.DRAW]
    more = []
    for number in range(draws):
        stored = {"bufferData": [{"entryIndex": 0, "__payloadId": len(payloads) + number % mebibytes}]}
        more += [bind | stored | {"args": [0, wgpuc.ref(100 + number % mebibytes)]}, commands[5], draw]
    commands[wgpuc.DRAW : wgpuc.DRAW] = more
    for number in range(100, 100 + mebibytes):
        document["objects"][str(number)] = {"id": number, "type": "Buffer", "descriptor": {"size": MIB, "usage": 32}}
    document["payloadTable"] = [[sum(sizes[:index]), size] for index, size in enumerate(sizes)]
    noise = random.Random(1)
    with path.open("wb") as file:
        file.write(wgpuc.container(document, b"".join(payloads)))
        for _ in range(mebibytes):
            file.write(noise.randbytes(MIB // 2) + bytes(MIB // 2))


def imports(folder):
    path, cache, rows = folder / "large.wgpuc", folder / "cache", []
    for mebibytes, draws in FILES:
        write_large(path, mebibytes, draws)
        start = time.perf_counter()
        subprocess.run(["sha256sum", path], check=True, stdout=subprocess.DEVNULL)
        hashing = time.perf_counter() - start
        command = ["/usr/bin/time", "-f", "%e %M", GPUWHY, "info", path]
        done = subprocess.run(command, env=os.environ | {"XDG_CACHE_HOME": str(cache)}, check=True, capture_output=True)
        seconds, kibibytes = map(float, done.stderr.split()[-2:])
        size = f"{path.stat().st_size / 1e6:,.0f} MB, {3 * draws:,} commands"
        rows.append([size, f"{seconds:.1f} s ({seconds / hashing:.1f})", mib(kibibytes * 1024)])
        shutil.rmtree(cache)
    path.unlink()
    table([".wgpuc", "first `info` (and its ratio to `sha256sum`)", "peak memory"], rows)
