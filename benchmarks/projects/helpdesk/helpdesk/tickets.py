"""A ticket and its life."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, IntEnum


class Priority(IntEnum):
    LOW = 1
    NORMAL = 2
    HIGH = 3
    URGENT = 4


class Status(Enum):
    OPEN = "open"
    WAITING = "waiting"
    SOLVED = "solved"
    CLOSED = "closed"


NEXT: dict[Status, set[Status]] = {
    Status.OPEN: {Status.WAITING, Status.SOLVED},
    Status.WAITING: {Status.OPEN, Status.SOLVED},
    Status.SOLVED: {Status.OPEN, Status.CLOSED},
    Status.CLOSED: set(),
}


@dataclass
class Ticket:
    id: int
    requester: str
    subject: str
    opened: datetime
    priority: Priority = Priority.NORMAL
    status: Status = Status.OPEN
    assignee: str | None = None
    tags: set[str] = field(default_factory=set)
    messages: list[str] = field(default_factory=list)

    @property
    def active(self) -> bool:
        """Whether it still counts as someone's work: it is open, or waits for the customer."""
        return self.status in (Status.OPEN, Status.WAITING)

    def move(self, to: Status) -> None:
        if to not in NEXT[self.status]:
            raise ValueError(f"a {self.status.value} ticket cannot become {to.value}")
        self.status = to
