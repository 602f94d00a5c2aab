"""The day that a promise names, counted from the day of its mail."""

import calendar
import re
from datetime import date, timedelta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>20\d\d)\b)?"
# 3/4 is left out: it is March in one country and April in the next.
_DATES = (
    re.compile(r"\b(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)\b"),
    re.compile(rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}"),
    re.compile(rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}"),
    re.compile(r"\b(?:by|on|before) the (?P<day>\d{1,2})(?:st|nd|rd|th)\b(?= *(?:[.,;!]|$|at ))"),
)
_NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "a couple of": 2, "three": 3, "a few": 3}
_NUMBERS |= {"four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
_SPAN = re.compile(
    rf"\b(?:in|within) (?:the next )?(\d{{1,3}}|{'|'.join(_NUMBERS)}) "
    r"(business day|working day|day|week|hour)s?\b"
)
_WEEKDAY = re.compile(rf"(?<!last )(?<!from )\b(next )?({'|'.join(_DAYS)})\b(?!['’]s)")
_TOMORROW = re.compile(r"\b(day after )?tomorrow\b(?!['’]s)")
_TODAY = re.compile(
    r"\b(?:today|tonight|this (?:morning|afternoon|evening)|eod|cob|end of (?:the )?day"
    r"|close of business)\b(?!['’]s)"
)
_THIS_WEEK = re.compile(r"\b(?:this week|end of (?:the )?week|eow)\b(?!['’]s)")
_NEXT_WEEK = re.compile(r"\bnext week\b(?!['’]s)")
_MONTH_END = re.compile(r"\b(?:(next) month|this month|end of (?:the )?month)\b(?!['’]s)")
_FRIDAY = 4


def due_date(sentence: str, written: date) -> date | None:
    text = " ".join(sentence.lower().split())
    for pattern in _DATES:
        if (found := pattern.search(text)) and (named := _named(found.groupdict(), written)):
            return named
    monday = written - timedelta(written.weekday())
    is_next_week = bool(_NEXT_WEEK.search(text))
    if found := _WEEKDAY.search(text):
        weekday = _DAYS.index(found[2])
        if found[1] or is_next_week:
            return monday + timedelta(7 + weekday)
        return written + timedelta((weekday - written.weekday()) % 7 or 7)
    if found := _TOMORROW.search(text):
        return written + timedelta(2 if found[1] else 1)
    if _TODAY.search(text):
        return written
    if found := _SPAN.search(text):
        return _after(written, _NUMBERS.get(found[1]) or int(found[1]), found[2])
    if is_next_week:
        return monday + timedelta(7 + _FRIDAY)
    if _THIS_WEEK.search(text):
        return written + timedelta((_FRIDAY - written.weekday()) % 7)
    if found := _MONTH_END.search(text):
        end = _month_end(written)
        return _month_end(end + timedelta(1)) if found[1] else end
    return None


def _named(parts: dict[str, str | None], written: date) -> date | None:
    """The first such day to come. One that has just passed is spoken of, not promised."""
    if not (name := parts.get("month")):
        following = _month_end(written) + timedelta(1)
        months = [(written.year, written.month), (following.year, following.month)]
    else:
        month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
        year = parts.get("year")
        months = [(int(year), month)] if year else [(written.year + n, month) for n in (0, 1)]
    for year_number, month in months:
        try:
            day = date(year_number, month, int(parts["day"] or 0))
        except ValueError:
            continue
        if written <= day and (parts.get("year") or day - written < timedelta(270)):
            return day
    return None


def _after(day: date, count: int, unit: str) -> date:
    if " " not in unit:
        return day + timedelta({"hour": count // 24, "day": count, "week": 7 * count}[unit])
    while count:
        day += timedelta(1)
        count -= day.weekday() <= _FRIDAY
    return day


def _month_end(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])
