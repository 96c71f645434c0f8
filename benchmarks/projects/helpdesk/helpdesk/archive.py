"""The lasting record of tickets."""

import sqlite3
from pathlib import Path

from helpdesk.tickets import Ticket

MIGRATIONS = Path(__file__).parent.parent / "migrations"


class Archive:
    def __init__(self) -> None:
        self.db = sqlite3.connect(":memory:")
        for migration in sorted(MIGRATIONS.glob("*.sql")):
            self.db.executescript(migration.read_text())

    def add(self, ticket: Ticket) -> None:
        self.db.execute(
            "INSERT INTO tickets (id, requester, subject, priority, opened) VALUES (?, ?, ?, ?, ?)",
            (ticket.id, ticket.requester, ticket.subject, ticket.priority, str(ticket.opened)),
        )

    def subjects(self, requester: str) -> list[str]:
        """What a customer has asked about, oldest first."""
        query = "SELECT subject FROM tickets WHERE requester = ? ORDER BY id"
        return [subject for (subject,) in self.db.execute(query, (requester,))]

    def close(self) -> None:
        self.db.close()
