"""How soon a ticket must be answered."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from helpdesk.hours import add_office_time
from helpdesk.tickets import Priority, Status, Ticket

HOURS = {Priority.LOW: 24, Priority.NORMAL: 8, Priority.HIGH: 4, Priority.URGENT: 1}


def due(ticket: Ticket) -> datetime:
    """Urgent tickets count every hour, and the others only office hours."""
    span = timedelta(hours=HOURS[ticket.priority])
    if ticket.priority is Priority.URGENT:
        return ticket.opened + span
    return add_office_time(ticket.opened, span)


def overdue(tickets: Iterable[Ticket], now: datetime) -> list[Ticket]:
    """Open tickets past their deadline, longest overdue first. Waiting ones are not late."""
    late = [ticket for ticket in tickets if ticket.status is Status.OPEN and due(ticket) < now]
    return sorted(late, key=due)
