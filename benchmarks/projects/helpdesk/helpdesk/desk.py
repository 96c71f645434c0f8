"""Turning mail into tickets."""

from collections.abc import Iterable
from datetime import datetime

from helpdesk import mail, routing, triage
from helpdesk.addresses import canonical
from helpdesk.tickets import Status, Ticket


class Desk:
    def __init__(self, staff: Iterable[routing.Member]) -> None:
        self.staff = list(staff)
        self.tickets: dict[int, Ticket] = {}

    def receive(self, raw: str, now: datetime) -> Ticket:
        """A requester's reply joins and reopens their ticket, unless that is closed.

        Any other mail opens a new ticket, which stays unassigned if nobody can take it.
        """
        message = mail.parse(raw)
        ticket = self._thread(message) or self._open(message, now)
        ticket.messages.append(message.body)
        if ticket.status is not Status.OPEN:
            ticket.move(Status.OPEN)
        return ticket

    def history(self, sender: str) -> list[Ticket]:
        """A customer's tickets, newest first."""
        requester = canonical(sender)
        return [t for t in reversed(self.tickets.values()) if t.requester == requester]

    def _thread(self, message: mail.Mail) -> Ticket | None:
        ticket = self.tickets.get(message.ticket_id or 0)
        if ticket and ticket.requester == message.sender and ticket.status is not Status.CLOSED:
            return ticket
        return None

    def _open(self, message: mail.Mail, now: datetime) -> Ticket:
        text = f"{message.subject}\n{message.body}"
        ticket = Ticket(len(self.tickets) + 1, message.sender, message.subject, now)
        ticket.priority = triage.priority(text)
        ticket.tags = triage.topics(text)
        member = routing.choose(ticket, self.staff, self.tickets.values())
        ticket.assignee = member.name if member else None
        self.tickets[ticket.id] = ticket
        return ticket
