"""Reads a date and a time as people and learning management systems write them. It never guesses."""

import datetime
import re
import zoneinfo
from typing import Any

from ..host import MetrixError, find_module

EXAMPLE = "2027-03-05 23:59"
ZONE_NAME = re.compile(r"\b[A-Z][a-z]+(?:/[A-Z][\w+-]+)+$")
# dateutil reads UTC+1 as POSIX does, for an hour behind.
BEFORE_OFFSET = re.compile(r"\b(?:UTC|GMT) ?(?=[+-]\d)")
YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)[./-] ?(\d\d?)[./-] ?\d\d(?:\d\d)?(?!\d)")
# What a text leaves out is taken from a default, and so differs between these two.
END_OF_DAY, OTHER_DEFAULT = datetime.datetime(2000, 1, 1, 23), datetime.datetime(2004, 3, 2, 0)


def zone_of(abbreviation: str | None, offset: int | None) -> Any:
    if offset is None and abbreviation:
        raise ValueError(f"{abbreviation} may mean several zones; give an offset, or a name like Europe/Rome")
    return offset


def read_time(text: str, where: str, zone: datetime.tzinfo | None = None,
              may_be_day: bool = False) -> datetime.datetime:
    """To the minute. `zone` is for a text that names none, and is by default this host's.

    With `may_be_day`, a date by itself stands for its last minute.
    """
    parse = find_module("dateutil.parser").parse
    plain = BEFORE_OFFSET.sub("", ZONE_NAME.sub("", text)).lstrip("'")
    try:
        if named := ZONE_NAME.search(text):
            zone = zoneinfo.ZoneInfo(named[0])
        day_and_month = {int(each) for pair in YEAR_LAST.findall(plain) for each in pair}
        if len(day_and_month) > 1 and max(day_and_month) <= 12:
            raise ValueError("the day or the month may come first")
        time, other = (parse(plain, default=each, tzinfos=zone_of) for each in (END_OF_DAY, OTHER_DEFAULT))
        if time.date() != other.date():
            raise ValueError("it lacks the year, the month or the day")
        if time.hour != other.hour:
            if not may_be_day:
                raise ValueError("it lacks the time of day")
            time = time.replace(minute=59)
    except (ValueError, OverflowError, zoneinfo.ZoneInfoNotFoundError) as error:
        raise MetrixError(f"{where}: cannot read `{text}` ({error}); write a time as {EXAMPLE}") from None
    zone = time.tzinfo or zone or find_module("dateutil.tz").tzlocal()
    return datetime.datetime.combine(time.date(), datetime.time(time.hour, time.minute), zone)
