"""The draws at which both tools read a target."""

EARLY = 0.05
LATE = 0.9
READS = 9


def draws_near(draws, share):
    """Different ones, so that no read finds the last one's work done, from the twentieth of the frame after `share`."""
    return [draws[int(len(draws) * (share + 0.05 * (n * 4 % READS) / READS))] for n in range(READS)]
