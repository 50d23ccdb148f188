"""Measure two things in turns, and print the result as rows of a Markdown table."""

import time
from functools import partial
from statistics import median, quantiles

ROUNDS = 5


def table(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def per_second(seconds):
    return f"{1 / seconds:,.0f}"


def compare(name, first, second, *more, rounds=ROUNDS, show=duration):
    """Print the median of the seconds that each returns, and second ÷ first."""
    times = in_turns(first, second, rounds=rounds)
    row(name, *(show(median(side)) for side in times), ratio(*times), *more)


def in_turns(*measures, rounds):
    """Return each measure's results. Who goes first alternates."""
    results = [[] for _ in measures]
    for number in range(rounds):
        for measure, own in list(zip(measures, results, strict=True))[:: -1 if number % 2 else 1]:
            own.append(measure())
    return results


def ratio(firsts, seconds):
    """Return the median of second ÷ first, with the least and the most."""
    ratios = [b / a for a, b in zip(firsts, seconds, strict=True)]
    spread = f" ({min(ratios):.2f}–{max(ratios):.2f})" if len(set(ratios)) > 1 else ""
    return f"{median(ratios):.2f}{spread}"


def repeated(call, times):
    """Warm up, and return what measures the call."""
    timed(call, times // 4 + 1)
    return partial(timed, call, times)


def timed(call, times=1, clock=time.perf_counter):
    """Return the mean seconds of a call."""
    started = clock()
    for _ in range(times):
        call()
    return (clock() - started) / times


def percentile(samples, which):
    return quantiles(samples, n=100, method="inclusive")[which - 1]
