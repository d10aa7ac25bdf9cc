"""HTCondor rounds a job's sizes up, so that like jobs stay alike."""


def rounded_up(size: int) -> int:
    """To a quarter of the power of ten above a fifth of it: 1,206 is 1,250, and 6,089 is 7,500."""
    if size < 5:
        return size
    quarters: int = 10 ** len(str(size // 5))
    # A ClassAd's integer has 64 bits.
    return min(-(-size * 4 // quarters) * quarters // 4, 2**63 - 1)
