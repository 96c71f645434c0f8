"""The contracts in the docstrings, on more inputs than the project's own tests try."""

from datetime import UTC, datetime, timedelta
from unittest import TestCase

from helpdesk import mail, triage
from helpdesk.addresses import canonical
from helpdesk.deadlines import overdue
from helpdesk.desk import Desk
from helpdesk.hours import add_office_time, next_open
from helpdesk.reports import backlog, percentile
from helpdesk.routing import Member, choose
from helpdesk.tickets import Priority, Status, Ticket


def march(day: int, hour: int) -> datetime:
    return datetime(2025, 3, day, hour, tzinfo=UTC)


def ticket(day: int = 10, status: Status = Status.OPEN, tags: str = "") -> Ticket:
    return Ticket(day, "a@example.com", "", march(day, 9), status=status, tags=set(tags.split()))


class HiddenTest(TestCase):
    def test_the_office_opens(self) -> None:
        for day, hour in [(14, 17), (15, 3), (15, 12), (15, 20), (16, 12), (16, 23), (17, 8)]:
            self.assertEqual(next_open(march(day, hour)), march(17, 9))
        self.assertEqual(add_office_time(march(13, 9), timedelta(hours=24)), march(17, 17))

    def test_only_open_tickets_are_late(self) -> None:
        late = [ticket(10), ticket(11)]
        others = [ticket(10, status) for status in Status if status is not Status.OPEN]
        self.assertEqual(overdue([ticket(12), *late[::-1], *others], march(12, 17)), late)

    def test_addresses(self) -> None:
        self.assertEqual(canonical("Shop <A.b-c+x+y@Example.com>"), "a.b-c@example.com")
        self.assertRaises(ValueError, canonical, "nobody")

    def test_subjects(self) -> None:
        self.assertEqual(mail.clean_subject("RE: fw: Re:Fwd: [#7] re: Help"), "Help")
        self.assertEqual(mail.clean_subject("Error: see re: below"), "Error: see re: below")

    def test_mail(self) -> None:
        parsed = mail.parse("FROM: a@example.com\nsubject: [#12] At 10:30\n\nYes\n> No\n\n2 > 1")
        self.assertEqual(parsed, mail.Mail("a@example.com", "At 10:30", "Yes\n\n2 > 1", 12))

    def test_triage_takes_whole_words(self) -> None:
        for text in ["Markdown", "A countdown is ideal", "Unblocked, thanks", "Downtown"]:
            self.assertIs(triage.priority(text), Priority.NORMAL)
        self.assertIs(triage.priority("Idea: we are DOWN!"), Priority.URGENT)
        self.assertIs(triage.priority("A suggestion."), Priority.LOW)
        self.assertEqual(triage.topics("Charger, login"), {"access"})

    def test_routing(self) -> None:
        staff = [Member("b", frozenset({"x", "y"}), 1), Member("a", frozenset({"x"}), 1)]
        self.assertEqual(choose(ticket(), staff, []), staff[1])
        self.assertIsNone(choose(ticket(tags="x z"), staff, []))
        for status in Status:
            held = ticket(status=status)
            held.assignee = "b"
            free = status in (Status.SOLVED, Status.CLOSED)
            self.assertEqual(choose(ticket(tags="x y"), staff, [held]), staff[0] if free else None)

    def test_a_closed_ticket_stays_closed_and_a_new_one_may_have_nobody(self) -> None:
        desk = Desk([])
        raw = "From: a@example.com\nSubject: [#1] Help\n\nHello"
        first = desk.receive(raw, march(10, 9))
        first.move(Status.SOLVED)
        first.move(Status.CLOSED)
        second = desk.receive(raw, march(11, 9))
        self.assertIsNone(second.assignee)
        self.assertEqual(desk.history("A+x@example.com"), [second, first])

    def test_reports(self) -> None:
        values = [50, 10, 40, 20, 30]
        found = [percentile(values, percent) for percent in (0, 20, 21, 50, 90, 100)]
        self.assertEqual(found, [10, 10, 20, 30, 50, 50])
        tickets = [
            ticket(),
            ticket(status=Status.WAITING, tags="x y"),
            ticket(status=Status.SOLVED),
        ]
        for _ in range(2):
            self.assertEqual(backlog(tickets), {"other": 1, "x": 1, "y": 1})
