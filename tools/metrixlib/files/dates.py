"""Reads a date and a time as people and learning management systems write them. It never guesses."""

import datetime
import re
import zoneinfo
from typing import Any

from ..host import MetrixError, find_module

EXAMPLE = "2027-03-05 23:59"
# dateutil knows no such names, reads UTC+1 as an hour behind, and wants a time before any zone.
ZONE = re.compile(r"(?:(?P<name>\b[A-Z][A-Za-z]+(?:/[A-Z][\w+-]+)+|UTC|GMT)"
                  r"|(?:UTC ?|GMT ?| )(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)$")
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
    plain = ZONE.sub("", text).lstrip("'")
    try:
        if (given := ZONE.search(text)) and given["name"]:
            zone = zoneinfo.ZoneInfo(given["name"])
        elif given:
            offset = datetime.timedelta(hours=int(given["hours"]), minutes=int(given["minutes"] or 0))
            zone = datetime.timezone(offset if given["sign"] == "+" else -offset)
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
