from datetime import UTC, datetime
from unittest import TestCase

from helpdesk.desk import Desk
from helpdesk.routing import Member
from helpdesk.tickets import Priority, Status, Ticket

NOW = datetime(2025, 3, 10, 10, tzinfo=UTC)


class DeskTest(TestCase):
    def setUp(self) -> None:
        self.desk = Desk(
            [
                Member("first", frozenset({"billing"})),
                Member("second", frozenset({"billing", "access"})),
            ]
        )

    def send(self, subject: str, sender: str = "buyer@example.com") -> Ticket:
        return self.desk.receive(f"From: {sender}\nSubject: {subject}\n\nHello", NOW)

    def test_a_reply_reopens_its_ticket(self) -> None:
        ticket = self.send("Wrong invoice")
        ticket.move(Status.SOLVED)
        self.assertIs(self.send("Re: [#1] Wrong invoice"), ticket)
        self.assertIs(ticket.status, Status.OPEN)

    def test_a_stranger_cannot_join_a_ticket(self) -> None:
        self.send("Wrong invoice", "shop.north@example.com")
        self.assertEqual(self.send("Re: [#1]", "shopnorth@example.com").id, 2)

    def test_a_forwarded_reply_keeps_its_subject(self) -> None:
        ticket = self.send("Fwd: Re: Wrong invoice")
        self.assertEqual(ticket.subject, "Wrong invoice")

    def test_an_outage_is_urgent(self) -> None:
        self.assertIs(self.send("The site is down").priority, Priority.URGENT)

    def test_a_question_is_not_urgent(self) -> None:
        self.assertIs(self.send("Where is the download?").priority, Priority.NORMAL)

    def test_a_ticket_needs_every_skill(self) -> None:
        self.assertEqual(self.send("Refund, and a new password").assignee, "second")

    def test_work_is_shared(self) -> None:
        self.send("Refund").move(Status.WAITING)
        self.assertEqual(self.send("Another refund").assignee, "second")
