"""How often luck alone gives a count."""

import math


def at_least(count: int, trials: int, rate: float) -> float:
    """The chance of `count` or more events in these trials."""
    return max(0.0, 1 - at_most(count - 1, trials, rate))


def at_most(count: int, trials: int, rate: float) -> float:
    """The chance of `count` or fewer. `rate` lies strictly between 0 and 1."""
    if count >= trials:
        return 1.0
    mean = trials * rate
    reach = 10 * math.sqrt(mean) + 20  # terms further from the mean add nothing
    terms = range(max(0, int(mean - reach)), min(count, int(mean + reach)) + 1)
    whole, hit, miss = math.lgamma(trials + 1), math.log(rate), math.log1p(-rate)
    logs = (whole - math.lgamma(k + 1) - math.lgamma(trials - k + 1) + k * hit + (trials - k) * miss for k in terms)
    return min(1.0, sum(map(math.exp, logs)))


def upper_bound(count: int, trials: int) -> float:
    """The rate that the true one is under, at 95% confidence."""
    low, high = 0.0, 1.0
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if at_most(count, trials, middle) > 0.05 else (low, middle)
    return high
