"""A first guess at what a ticket is about, and how pressing it is."""

import re

from helpdesk.tickets import Priority

TOPICS = {
    "billing": {"invoice", "refund", "charge"},
    "access": {"password", "login", "locked"},
}
SIGNALS = {
    Priority.URGENT: {"outage", "down", "breach"},
    Priority.HIGH: {"locked", "blocked"},
    Priority.LOW: {"suggestion", "idea"},
}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+", text.lower()))


def topics(text: str) -> set[str]:
    """Every topic that one of the text's whole words points to."""
    words = _words(text)
    return {topic for topic, signs in TOPICS.items() if signs & words}


def priority(text: str) -> Priority:
    """The highest priority that one of the text's whole words points to, or else normal."""
    words = _words(text)
    found = [level for level, signs in SIGNALS.items() if signs & words]
    return max(found, default=Priority.NORMAL)
