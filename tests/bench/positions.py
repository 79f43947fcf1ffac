"""The draws at which both tools read a target, and the pixels whose history they find."""

EARLY = 0.05
LATE = 0.9
READS = 9


def draws_near(draws, share):
    """Different ones, so that no read finds the last one's work done, from the twentieth of the frame after `share`."""
    return [draws[int(len(draws) * (share + 0.05 * (n * 4 % READS) / READS))] for n in range(READS)]


def spread_pixels(width, height):
    """Three by three, starting in the middle."""
    return [(width * x // 4, height * y // 4) for y in (2, 1, 3) for x in (2, 1, 3)]
