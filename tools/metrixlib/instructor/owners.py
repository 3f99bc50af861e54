"""Whose each file is.

A file is credited to a student only if its whole name is accounted for. `lee-final.zip` is lee's, since
`final` is nobody's name; `ann-lee.zip` is not, since `ann` may be. A file in doubt is credited to nobody.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .. import labs
from .labels import BLACKBOARD, CANVAS, LAB, MOODLE, NOISE, Label, read_label, stem
from .names import Words, canonical, letters, spell
from .roster import Roster, Student, either

# Words that say what a file is, and not whose. Each may end in a number.
FILLERS = {*"""answer answers archive assignment attempt backup code complete copy corrected cs csci cse comp
           done draft ece eecs fall file files final fix fixed handin homework hw kernel lab labs late latest
           main master metrix new old operating os pa part project redo repo resubmission resubmit resubmitted
           rev revised semester solution solutions source spring src submission submit submitted systems tar
           term update updated upload ver version work zip""".split(),
           *(word for lab in labs.LABS.values() for word in spell(f"{lab.folder} {lab.title}")
             if len(word) > 2)}
# Numbers that are no ids: a date, a time, a version, and the counter on a second copy of lab-1.zip.
COUNTERS = re.compile(r"(?<!\d)(?:(?:19|20)\d\d([-_.])\d\d?\1\d\d?|\d\d?([-_.])\d\d?\2(?:19|20)\d\d)"
                      r"(?:[-_ T]\d\d(?:[-_.:]?\d\d){1,2})?(?!\d)"
                      rf"|(?<![^\W_])(?:v|version|attempt|try|part|rev)[ _-]?\d\d?(?![^\W_])|{LAB}[ _-]\d$",
                      re.IGNORECASE)
SMALL_NUMBER = re.compile(r"\d\d?|(?:19|20)\d\d")  # which is more often a counter or a year than an id
DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])")
SERIAL_NUMBER = re.compile(r"\d{6,}|[a-z]{1,2}\d{4,}")  # an id that nobody writes by chance
SHORTEST_CANVAS_ID = 4

Span = tuple[int, int]


@dataclass(frozen=True)
class Match:
    """`certain` is true only of a single candidate."""

    candidates: frozenset[Student] = frozenset()
    certain: bool = False
    why: str = ""
    sender: Student | None = None  # of a team's file, if its name tells

    @classmethod
    def doubtful(cls, candidates: Iterable[Student], why: str = "") -> "Match":
        return cls(frozenset(candidates), False, why)

    @property
    def owner(self) -> Student | None:
        return next(iter(self.candidates)) if self.certain else None

    @property
    def doubt(self) -> str:
        whose = f"could be {either(self.candidates)}" if self.candidates else "not in the roster"
        return f"{whose} ({self.why})" if self.why else whose


def mentions(words: Words, roster: Roster) -> dict[Span, set[Student]]:
    """The runs of words that are someone's id or name, less those that are part of a longer one."""
    found = {}
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            if students := roster.with_id_like(words[start:end]) | roster.named(words[start:end]):
                found[start, end] = students
    return {span: students for span, students in found.items()
            if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in found)}


def is_incidental(number: str, holders: set[Student], words: Words, text: str) -> bool:
    """A small number is an id only at the start, by itself, or beside its holder's name."""
    return bool(SMALL_NUMBER.fullmatch(number)) and len(words) > 1 and spell(text)[0] != number \
        and not any(holder.name_words.intersection(map(letters, words)) for holder in holders)


def is_serial(word: str) -> bool:
    return bool(SERIAL_NUMBER.fullmatch(word)) and not DATE.fullmatch(word)


def is_accounted_for(word: str, student: Student, roster: Roster, has_serial: bool) -> bool:
    if letters(word) in student.name_words | {each[0] for each in student.name_words}:
        return True
    if roster.with_name_word(word):
        return False
    if word.isdigit():  # one that is just like this student's own may be a namesake's
        return not (is_serial(word) and len(word) in map(len, filter(str.isdigit, student.ids)))
    return has_serial or word.rstrip("0123456789") in FILLERS


def match_text(text: str, roster: Roster, may_be_id: bool = True) -> Match:
    """`may_be_id` is false where a service writes a person's name, which cannot tell namesakes apart."""
    exact = roster.with_id(text) if may_be_id and not NOISE.fullmatch(text) else set()
    if len(exact) == 1 and not roster.named(spell(text)):
        return Match(frozenset(exact), True)
    words = spell(NOISE.sub(" ", COUNTERS.sub(" ", text)))
    found = {(start, end): students for (start, end), students in mentions(words, roster).items()
             if end > start + 1 or not is_incidental(words[start], students, words, text)}
    if not found:
        return Match()
    # Every mention must be of the same student, so an id settles which of two namesakes it is.
    agreed = set.intersection(*found.values())
    if len(agreed) > 1 and may_be_id:
        agreed = {student for student in agreed for each in student.usernames
                  if re.search(rf"(?<![^\W_]){re.escape(each)}(?![^\W_])", text)}
    if len(agreed) != 1:
        return Match.doubtful(set.union(*found.values()))

    student, = agreed
    used = {index for start, end in found for index in range(start, end)}
    has_serial = any(is_serial(words[index]) for index in used)
    spare = [word for index, word in enumerate(words) if index not in used]
    if strange := [word for word in spare if not is_accounted_for(word, student, roster, has_serial)]:
        return Match.doubtful(agreed, f"its name also has `{strange[0]}`")
    # An id and a part of its holder's name may together be a part of someone else's name.
    if any(letters(word) in student.name_words for word in spare) and not has_serial:
        personal = (word for index, word in enumerate(words)
                    if index in used or letters(word) in student.name_words)
        if others := set.intersection(*map(roster.with_name_word, personal)) - agreed:
            return Match.doubtful(agreed | others)
    return Match(frozenset(agreed), True)


def assignment_prefix(names: Sequence[str], roster: Roster) -> str:
    """GitHub Classroom and Blackboard put the assignment's title before every username."""
    followed_by = defaultdict[str, set[Student]](set)
    for name in names:
        for separator in re.finditer(r"[-_ ]", name):
            followed_by[name[:separator.end()]] |= roster.with_id(name[separator.end():])
    prefix = max(followed_by, key=lambda each: len(followed_by[each]), default="")
    count, words = len(followed_by[prefix]), spell(prefix)
    # Two students may well share a first name, which is one word of letters.
    may_be_name = len(words) == 1 and words[0].isalpha()
    is_name = bool(words and roster.with_name_word(words[-1]))
    return prefix if 2 * count > len(names) and count > (2 if may_be_name else 1) and not is_name else ""


def match_label(label: Label, roster: Roster, prefix: str) -> Match:
    """By the name alone."""
    if label.service in (MOODLE, CANVAS):
        match = match_text(label.who, roster, may_be_id=False)
        # The student may have put an id in the name of their own file.
        return match if match.candidates else match_text(f"{label.who} {label.rest}", roster, may_be_id=False)
    if prefix and label.who.startswith(prefix):
        return match_text(label.who.removeprefix(prefix), roster)
    if label.service == BLACKBOARD:
        return match_text(label.who.split("_", 1)[-1], roster)
    return match_text(label.who, roster)


def resembles(who: str, student: Student) -> bool:
    """Whether a service's name for someone could be this student's, if garbled or in another script."""
    return not student.name or not (who + student.name).isascii() or who.casefold() == "participant" \
        or any(word in letters(*spell(who)) for word in student.name_words if len(word) > 1)


def match_numbers(labels: Mapping[str, Label], by_name: Mapping[str, Match],
                  roster: Roster) -> dict[str, Match]:
    """Of one service's files. It numbers its users in its own way, which the roster may or may not know."""
    worksheet = {student.participant: student for student in roster.students}
    holders, agreeing = {}, 0
    in_worksheet = any(label.service == MOODLE and label.number in worksheet for label in labels.values())
    for file, label in labels.items():
        if in_worksheet:
            holders[file] = {worksheet[label.number]} if label.number in worksheet else set()
        else:
            holders[file] = roster.with_id(label.number)
        agreeing += any(each in roster.named(spell(label.who)) or not each.name and label.service == CANVAS
                        and len(label.number) >= SHORTEST_CANVAS_ID for each in holders[file])
    is_known = in_worksheet or 2 * agreeing > sum(bool(holders[file] or by_name[file].candidates)
                                                  for file in labels)
    numbers = defaultdict[Student | None, set[str]](set)
    for file, label in labels.items():
        numbers[by_name[file].owner].add(label.number)

    def settle(label: Label, match: Match, holders: set[Student]) -> Match:
        named = roster.named(spell(label.who))
        agreed = holders & named if named else {each for each in holders if resembles(label.who, each)}
        if is_known and len(agreed) == 1:
            return Match(frozenset(agreed), True)
        if is_known or label.service == CANVAS and holders and match.owner not in holders:
            return Match.doubtful(match.candidates | holders,
                                  f"the roster does not give this name the number {label.number}")
        if match.owner and len(numbers[match.owner]) > 1:
            return Match.doubtful(match.candidates, f"{label.service} has several students of this name")
        return match

    return {file: settle(label, by_name[file], holders[file]) for file, label in labels.items()}


def match_files(files: Iterable[str], roster: Roster) -> dict[str, Match]:
    """The files are judged together, since they show what the numbers and prefixes in their names mean."""
    labels = {file: read_label(file) for file in files}
    prefix = assignment_prefix(sorted({label.who for label in labels.values() if not label.number}), roster)
    matches = {file: match_label(label, roster, prefix) for file, label in labels.items()}
    for service in (MOODLE, CANVAS):
        matches |= match_numbers({file: label for file, label in labels.items() if label.service == service},
                                 matches, roster)
    return matches


def person_in(file: str) -> tuple[str, str]:
    label = read_label(file)
    return canonical(stem(file)), label.number if label.service == MOODLE else ""


def class_of_files(files: Iterable[str], earlier: Mapping[str, str]) -> tuple[Roster, dict[str, Match]]:
    """Without a roster, the files name their students. Moodle's number tells namesakes apart.

    `earlier` has each file's id in the last run. A student keeps it when a namesake hands in late.
    """
    people = {file: person_in(file) for file in files}
    everyone = set(people.values())
    namesakes = Counter(name for name, _ in everyone)
    known_as = {person_in(file): id for file, id in earlier.items()}
    students: dict[tuple[str, str], Student] = {}
    for file, person in people.items():
        name, (key, number) = stem(file), person
        if not number:
            students.setdefault(person, Student(name, "", (name,)))
            continue
        numbered = f"{name}_{number}"
        id = numbered if namesakes[key] > 1 else name
        if known_as.get(person) in (name, numbered) and (key, "") not in everyone:
            id = known_as[person]
        ids = (id, numbered, f"Participant {number}")
        students.setdefault(person, Student(id, name if namesakes[key] > 1 else "", ids))
    return Roster(students.values()), {file: Match(frozenset({students[person]}), True)
                                       for file, person in people.items()}
