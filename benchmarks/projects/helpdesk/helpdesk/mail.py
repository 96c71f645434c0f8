"""Reading incoming mail."""

import re
from dataclasses import dataclass

from helpdesk.addresses import canonical

PREFIXES = re.compile(r"^(?:(?:re|fwd?):\s*)+", re.IGNORECASE)
REFERENCE = re.compile(r"\[#(\d+)\]")


@dataclass(frozen=True)
class Mail:
    sender: str
    subject: str
    body: str
    ticket_id: int | None


def clean_subject(subject: str) -> str:
    """Without a ticket's reference and any leading `Re:`, `Fw:` and `Fwd:`, in any case."""
    return PREFIXES.sub("", " ".join(REFERENCE.sub("", subject).split()))


def parse(raw: str) -> Mail:
    """Reads the headers, whose names have no case, and the body without its quoted lines."""
    head, _, body = raw.partition("\n\n")
    headers: dict[str, str] = {}
    for line in head.splitlines():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    if "from" not in headers:
        raise ValueError(f"mail without a sender:\n{raw}")
    subject = headers.get("subject", "")
    reference = REFERENCE.search(subject)
    return Mail(
        sender=canonical(headers["from"]),
        subject=clean_subject(subject),
        body="\n".join(line for line in body.splitlines() if not line.startswith(">")).strip(),
        ticket_id=int(reference[1]) if reference else None,
    )
