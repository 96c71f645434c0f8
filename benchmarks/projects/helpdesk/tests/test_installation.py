from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest import TestCase

from helpdesk import mail, settings
from helpdesk.archive import Archive
from helpdesk.tickets import Ticket

NOW = datetime(2025, 3, 10, 10, tzinfo=UTC)


class InstallationTest(TestCase):
    def test_the_archive_keeps_all_of_a_customers_tickets(self) -> None:
        with closing(Archive()) as archive:
            archive.add(Ticket(1, "buyer@example.com", "Refund", NOW))
            archive.add(Ticket(2, "buyer@example.com", "Login", NOW))
            self.assertEqual(archive.subjects("buyer@example.com"), ["Refund", "Login"])

    def test_the_settings_load(self) -> None:
        self.assertEqual(settings.load("ci").sender, "support@example.com")

    def test_every_sample_has_a_sender(self) -> None:
        for sample in sorted(Path("samples").glob("*.eml")):
            self.assertIn("@", mail.parse(sample.read_text()).sender)
