"""Choosing who works on a ticket."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from helpdesk.tickets import Ticket


@dataclass(frozen=True)
class Member:
    name: str
    skills: frozenset[str] = frozenset()
    capacity: int = 5


def choose(ticket: Ticket, staff: Iterable[Member], tickets: Iterable[Ticket]) -> Member | None:
    """The least busy member who has room and a skill for every tag. Ties go by name."""
    load = Counter(other.assignee for other in tickets if other.active)
    able = [m for m in staff if ticket.tags <= m.skills and load[m.name] < m.capacity]
    return min(able, key=lambda member: (load[member.name], member.name), default=None)
