"""Office hours: 09:00 to 17:00, Monday to Friday."""

from datetime import datetime, timedelta

OPENS = 9
CLOSES = 17
SATURDAY = 5


def _at(moment: datetime, hour: int) -> datetime:
    return moment.replace(hour=hour, minute=0, second=0, microsecond=0)


def next_open(moment: datetime) -> datetime:
    """The moment itself if the office is open, or else when it next opens."""
    if moment.hour >= CLOSES:
        moment = _at(moment + timedelta(days=1), OPENS)
    while moment.weekday() >= SATURDAY:
        moment = _at(moment + timedelta(days=1), OPENS)
    return max(moment, _at(moment, OPENS))


def add_office_time(start: datetime, span: timedelta) -> datetime:
    """When that much office time has passed. It may end exactly at closing time."""
    moment = next_open(start)
    while span > (left := _at(moment, CLOSES) - moment):
        span -= left
        moment = next_open(moment + left)
    return moment + span
