from datetime import UTC, datetime
from unittest import TestCase

from helpdesk.deadlines import due, overdue
from helpdesk.reports import percentile
from helpdesk.tickets import Priority, Status, Ticket


def march(day: int, hour: int) -> datetime:
    """The 10th is a Monday."""
    return datetime(2025, 3, day, hour, tzinfo=UTC)


def opened(moment: datetime, priority: Priority = Priority.NORMAL) -> Ticket:
    return Ticket(1, "buyer@example.com", "Help", moment, priority)


class ReviewTest(TestCase):
    def test_a_deadline_runs_into_the_next_day(self) -> None:
        self.assertEqual(due(opened(march(10, 15))), march(11, 15))

    def test_a_deadline_skips_the_weekend(self) -> None:
        self.assertEqual(due(opened(march(14, 15))), march(17, 15))

    def test_an_urgent_ticket_counts_the_night(self) -> None:
        self.assertEqual(due(opened(march(10, 22), Priority.URGENT)), march(10, 23))

    def test_a_waiting_ticket_is_not_late(self) -> None:
        ticket = opened(march(10, 9))
        self.assertEqual(overdue([ticket], march(12, 9)), [ticket])
        ticket.move(Status.WAITING)
        self.assertEqual(overdue([ticket], march(12, 9)), [])

    def test_the_median_answer(self) -> None:
        self.assertEqual(percentile([40, 10, 30, 20], 50), 20)
