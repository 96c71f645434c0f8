"""Figures for the weekly review."""

from collections import Counter
from collections.abc import Iterable, Sequence

from helpdesk.tickets import Ticket


def percentile(minutes: Sequence[int], percent: int) -> int:
    """The smallest of the values that at least this share of them does not exceed."""
    if not minutes:
        raise ValueError("no values")
    rank = (len(minutes) * percent + 99) // 100
    return sorted(minutes)[max(rank, 1) - 1]


def backlog(tickets: Iterable[Ticket]) -> dict[str, int]:
    """How many active tickets have each tag. Those with none count as `other`."""
    counts: Counter[str] = Counter()
    for ticket in tickets:
        if ticket.active:
            counts.update(ticket.tags or {"other"})
    return dict(counts)
