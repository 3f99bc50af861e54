"""What a marker reads in a browser: each student's work, the leads on copying, and the class's summary."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..host import MetrixError, say
from . import pages
from .book_edits import Row, values_in
from .changes import Changes, Starters
from .download import Upload, open_download
from .gradebook import Entry, Grade, Gradebook, add_up
from .kit import Kit, fingerprint
from .names import canonical, legible
from .output import REVIEW, SIMILAR, SUMMARY
from .record import read_record
from .similarity import Lead, Line, find_leads

# A flag goes on to name files and other students, so in blind marking it is cut to this.
KIND = re.compile(r"same files as|left out|late.*|[^:]*")


def read_earlier(places: Sequence[Path], kit: Kit, starters: Starters) -> dict[str, Changes]:
    """What the students of other years added, by where it is."""
    found, by_code = {}, dict[str, Changes]()
    for place in places:
        if read_record(place):
            raise MetrixError(f"{place} holds grades; give --earlier that year's submissions")
        # Years may well be in folders of the same name.
        title = str(place) if sum(each.name == place.name for each in places) > 1 else place.name
        with open_download(place, lambda path: bool(read_record(path))) as uploads:
            count = 0
            for upload in uploads:
                with contextlib.suppress(MetrixError):
                    code = upload.read(kit.rubric.collects, kit.public, kit.lab.number).code
                    hash = fingerprint(code)
                    by_code[hash] = by_code.get(hash) or starters.changes(code)
                    found[f"{title}/{upload.name}"] = by_code[hash]
                    count += 1
        if not count:
            raise MetrixError(f"{place} holds no submission that can be read; it should have one zip, tar or "
                              "folder for each student")
        say(legible(f"comparing with {count} of the {len(uploads)} submissions in {place}"))
    return found


class Review:
    def __init__(self, book: Gradebook, starters: Starters, earlier: Mapping[str, Changes]) -> None:
        """Flags the entries that are like others. They must have their pages."""
        self.book, self.entries = book, {entry.page: entry for entry in book.entries}
        works = {page: entry.grade.changes for page, entry in self.entries.items()
                 if entry.grade and entry.grade.changes}
        self.earlier = earlier.keys()
        self.leads = find_leads(starters, works, earlier)
        for page, leads in self.leads.items():
            for number, lead in enumerate(leads, 1):
                other = self.entries[lead.other].student.id if lead.other in self.entries else lead.other
                theirs = f" ({lead.their_share:.0%} of theirs)" * (lead.their_share > lead.share + 0.1)
                more = f" and {lead.more} more" * (bool(lead.more) and number == len(leads))
                self.entries[page].flags.append(f"similar: {lead.share:.0%} to {other}{theirs}{more}, "
                                                f"see {self.file(page, number)}")

    @staticmethod
    def file(page: str, number: int) -> str:
        return f"{SIMILAR}/{page}-{number}.html"

    def title(self, other: str, is_blind: bool) -> str:
        """An earlier work is named after its file, and may be this same student's."""
        if other in self.entries:
            return self.entries[other].title
        return f"a work in {other.rpartition('/')[0]}" if is_blind and other in self.earlier else other

    def work(self, entry: Entry, row: Row) -> pages.Work:
        grade, cells = entry.grade or Grade(Upload("", 0)), values_in(row)
        flags = [each for each in entry.flags if not each.startswith("similar")]
        if entry.mask:
            flags = list(dict.fromkeys(match[0] for match in map(KIND.match, flags) if match))
        leads = [pages.Similar(self.title(lead.other, bool(entry.mask)), lead.share,
                               self.file(entry.page, number), lead.their_share)
                 for number, lead in enumerate(self.leads.get(entry.page, ()), 1)]
        notes, others = (grade.changes.notes, grade.changes.other_labs) if grade.changes else ((), ())
        return pages.Work(entry.page, entry.title, add_up(cells["score"]), add_up(cells["total"]), flags,
                          grade.tests, grade.verdicts, entry.masked(grade.text or grade.reason), entry.prose,
                          entry.diff, leads, list(map(entry.masked, notes)), list(map(entry.masked, others)))

    def sides(self, entry: Entry, lead: Lead) -> list[list[Line]]:
        """The lines of a lead, as the marker may see them. A copy may still bear its author's name."""
        other = self.entries.get(lead.other, entry)

        def masked(line: Line) -> Line:
            file, text = (entry.masked(other.masked(each)) for each in (line.file, line.text))
            return line._replace(file=file, text=text)
        return [list(map(masked, side)) if entry.mask else side for side in (lead.ours, lead.theirs)]

    def files(self, rows: Sequence[Row]) -> Iterator[tuple[str, bytes]]:
        """`rows` are the gradebook's, with what was typed over them."""
        by_id, rubric = {canonical(str(row["id"])): row for row in rows}, self.book.rubric
        works = [self.work(entry, by_id[canonical(entry.authors[0].id)])
                 for entry in self.book.as_markers_see]
        yield SUMMARY, pages.summary(rubric, works)
        for before, work, after in zip([None, *works], works, [*works[1:], None]):
            yield f"{REVIEW}/{work.page}.html", pages.review(rubric, work, before, after)
            for link, lead in zip(work.leads, self.leads.get(work.page, ())):
                sides = self.sides(self.entries[work.page], lead)
                yield link.file, pages.side_by_side([work.title, link.title], lead, sides)
