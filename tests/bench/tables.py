"""Prints figures as Markdown."""

MIB = 1 << 20


def table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.{(seconds < 0.1) + (seconds < 0.002)}f} ms"


def mib(size):
    return f"{size / MIB:,.{1 if size < 10 * MIB else 0}f} MiB"
