"""The folder of a class's grades, in which both grade-class and the marker write.

A copy of each file as we made it is kept in .written/. A file that differs from its copy has been edited, and
the copy is the base of a three-way merge. An edited file that cannot be merged moves to edited/.
"""

import contextlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..files.sheets import tidy
from ..host import MetrixError, replace_file, say, try_lock
from ..source.repository import Files, is_text, unix_lines
from ..student.merge import merge_text
from .blind import Mask, new_alias
from .book_edits import MergedBook, Row, Table, cell_text, sheet_bytes, value
from .download import Upload
from .gradebook import DIFF, TEAM, Cell, Entry, Grade, Gradebook
from .marks import COMMENT, Marks
from .names import canonical, file_name, legible
from .record import MARKS, RECORD, Record
from .roster import Student

BOOK, SUMMARY, UPLOAD = "gradebook.csv", "summary.html", "feedback.zip"
OUR_FOLDERS = "feedback", "prose", "review", "similar", "results", "edited", ".written"
FEEDBACK, PROSE, REVIEW, SIMILAR, RESULTS, EDITED, WRITTEN = OUR_FOLDERS


def read_if_there(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def marks_in(row: dict[str, str]) -> Marks:
    return {title.removeprefix("prose "): mark for title, text in row.items()
            if title.startswith("prose ") and isinstance(mark := value(text), float)}


def hash_in(row: dict[str, str]) -> str:
    return row.get("hash", "").removeprefix("sha256:")


def merge_page(base: bytes, edited: bytes, new: bytes) -> tuple[bytes, bool]:
    """Also tells whether the merge is clean. An interrupted run may have done it already."""
    before, now, after = (Counter(text.splitlines()) for text in (base, edited, new))
    changed = (before - after) + (after - before)
    is_done = changed and all(now[line] == after[line] for line in changed)
    return (edited, True) if is_done else merge_text(base, edited, new)


class Output:
    def __init__(self, top: Path, record: Record) -> None:
        self.top, self.record = top, record
        rows = Table.read(top / WRITTEN / BOOK).by_id() or Table.read(top / BOOK).by_id()
        self.last_ids = {tidy(row.get("submission", "")): tidy(row.get(TEAM) or row["id"])
                         for row in rows.values()}
        self.last_rows = {hash_in(row): row for row in rows.values()}  # by the hash of what was graded
        if not record.pages:
            for id, row in rows.items():
                if page := re.fullmatch(rf"{FEEDBACK}/([\w-]+)\.txt", row.get("feedback", "")):
                    record.pages[id], record.marks[id] = page[1], marks_in(row)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        self.top.mkdir(parents=True, exist_ok=True)
        with open(self.top / ".lock", "wb") as lock:
            if not try_lock(lock):
                raise MetrixError(f"another grade-class is writing to {self.top}")
            self.save_record()
            yield

    def save_record(self) -> None:
        replace_file(self.top / RECORD, (json.dumps(asdict(self.record), indent=1) + "\n").encode())

    def result_file(self, hash: str, seed: object, kit: str) -> Path:
        return self.top / RESULTS / f"{hash}-{seed}-{kit}.json"

    def name_pages(self, entries: Sequence[Entry], with_names: bool) -> None:
        """A name is never given to a second student, who would inherit the notes on the first."""
        pages, taken = self.record.pages, set(self.record.pages.values())
        for entry in entries:
            student = entry.student
            if (id := canonical(student.id)) not in pages:
                text = f"{student.id} {student.name}" if with_names and not entry.members else student.id
                pages[id] = new_alias(taken) if self.record.blind else file_name(text, taken)
                taken.add(pages[id])
            entry.page = pages[id]
            if self.record.blind:
                # All that is known of an unmatched file's student is in its name.
                who = entry.grade.upload.label.who if entry.grade and not entry.in_class else ""
                entry.mask = Mask([*entry.authors, Student("", who, student.ids)])

    def recover_copies(self, book: Gradebook) -> None:
        """For a folder without .written/: works out what we wrote from its gradebook and its results."""
        prose = {entry.grade.hash: entry.grade.prose for entry in book.entries if entry.grade}
        titles = list(replace(book, has_teams=False, has_penalty=False).row(book.entries[0], Student(""), ""))
        copies, rows = Files(), [titles]
        for id, row in Table.read(self.top / BOOK).by_id().items():
            if not (page := self.record.pages.get(id)):
                continue
            row = dict.fromkeys(titles, "") | row
            results: dict[str, Any] = {}
            with contextlib.suppress(OSError, ValueError):
                kit = row["grader"].rpartition("-")[2]
                results = json.loads(self.result_file(hash_in(row), row["seed"], kit).read_text())
                row["score"] = cell_text(results["score"])
            grade = Grade(Upload(tidy(row["submission"]), 0), hash_in(row), text=results.get("text", ""))
            student = Student(tidy(row["id"]), tidy(row["name"]))
            entry = Entry(student, grade if row["submission"] else None, [], marks_in(row))
            name, comment = f"{FEEDBACK}/{page}.txt", self.record.marks.get(id, {}).get(COMMENT, "")
            if f"\n{comment}\n".encode() in (read_if_there(self.top / name) or b""):
                entry.marks[COMMENT] = comment
            copies[name] = replace(book, grader=row["grader"]).feedback(entry)
            copies |= {f"{PROSE}/{page}/{each}": data for each, data in prose.get(hash_in(row), {}).items()}
            rows.append([row[title] for title in titles])
        for name, data in (copies | {BOOK: sheet_bytes(rows)}).items():
            if not (self.top / WRITTEN / name).exists():
                replace_file(self.top / WRITTEN / name, data)

    def is_edited(self, name: str) -> bool:
        return read_if_there(self.top / name) not in (None, read_if_there(self.top / WRITTEN / name))

    def set_aside(self, name: str, wanted: str) -> None:
        """Copies a file into edited/, under the wanted name with a number."""
        path = self.top / EDITED / wanted
        numbered = (path.with_stem(f"{path.stem}-{count}") for count in itertools.count(1))
        path = next(each for each in numbered if not each.exists())
        replace_file(path, (self.top / name).read_bytes(), (self.top / name).stat().st_mode & 0o666)
        say(f"{name} may hold edits that do not fit its new contents, so it is kept as {path}")

    def replace(self, name: str, data: bytes) -> None:
        """For a file that no one edits."""
        if read_if_there(self.top / name) != data:
            replace_file(self.top / name, data)

    def store(self, name: str, data: bytes, ours: bytes) -> None:
        # In this order, an interruption cannot make an old file look like an edit that undoes the new.
        self.replace(name, data)
        self.replace(f"{WRITTEN}/{name}", ours)

    def update(self, name: str, ours: bytes | None, aside: str, may_merge: bool) -> None:
        """Gives a file new contents, or none, without losing what the marker wrote in it."""
        now, base = read_if_there(self.top / name), read_if_there(self.top / WRITTEN / name)
        merged = ours
        if now is not None and now not in (base, ours):
            if may_merge and ours in (base, None):
                return
            is_clean = False
            if may_merge and base and ours and is_text(now + ours):
                merged, is_clean = merge_page(base, unix_lines(now).removesuffix(b"\n") + b"\n", ours)
            if not is_clean:
                self.set_aside(name, aside)
                merged = ours
        if ours is not None and merged is not None:
            self.store(name, merged, ours)
            return
        for path in (self.top / name, self.top / WRITTEN / name):
            path.unlink(missing_ok=True)
            if name.startswith(PROSE):
                with contextlib.suppress(OSError):
                    path.parent.rmdir()

    def names_of(self, page: str) -> set[str]:
        """The files that we have written for one student."""
        return {f"{FEEDBACK}/{page}.txt",
                *(f"{PROSE}/{page}/{path.name}" for path in (self.top / WRITTEN / PROSE / page).glob("*"))}

    def write_pages(self, page: str, files: Files, may_merge: bool = True) -> None:
        for name in sorted(self.names_of(page) | files.keys()):
            aside = "feedback.txt" if name.startswith(FEEDBACK) else Path(name).name
            self.update(name, files.get(name), f"{page}/{aside}", may_merge)

    def note_outdated(self, entry: Entry, last: dict[str, str] | None) -> None:
        id = canonical(entry.student.id)
        if last and hash_in(last) != (entry.grade.hash if entry.grade else "") \
                and (entry.marks or any(map(self.is_edited, self.names_of(self.record.pages[id])))):
            self.record.outdated[id] = entry.marks
        if self.record.outdated.get(id) == entry.marks:
            entry.flags.append("changed since marking")
        else:
            self.record.outdated.pop(id, None)

    def write_marks_sheet(self, book: Gradebook) -> None:
        """Once anything has been typed into it, it is the marker's."""
        if not self.is_edited(MARKS):
            self.store(MARKS, empty := sheet_bytes(book.empty_marks()), empty)
            return
        listed = Table.read(self.top / WRITTEN / BOOK).by_id()
        for entry in book.entries:
            if entry.in_class and not entry.marks and canonical(entry.authors[0].id) not in listed:
                who = entry.page if entry.mask else entry.student.id
                say(legible(f"{who} is new; give them a row in {MARKS}"))

    def write(self, book: Gradebook) -> list[Row]:
        """Returns the rows of the gradebook."""
        pages = self.record.pages
        if (self.top / BOOK).exists() and not (self.top / WRITTEN / BOOK).exists():
            self.set_aside(BOOK, BOOK)
            self.recover_copies(book)
        written = Table.read(self.top / WRITTEN / BOOK)
        last = {canonical(tidy(row.get(TEAM, ""))) or id: row for id, row in written.by_id().items()}
        entries = {canonical(entry.student.id): entry for entry in book.entries}
        for id, entry in entries.items():
            self.note_outdated(entry, last.get(id))
        self.save_record()

        owners = {tidy(entry.grade.name): id for id, entry in entries.items() if entry.grade}
        rows = []
        for id, entry in entries.items():
            page, feedback = pages[id], f"{FEEDBACK}/{pages[id]}.txt"
            prose = entry.prose | ({DIFF: diff.encode(errors="replace")} if (diff := entry.diff) else {})
            # Notes on a file that has turned out to be someone else's must not be sent to this student.
            was_theirs = owners.get(tidy(last.get(id, {}).get("submission", "")), id) == id
            files = {f"{PROSE}/{page}/{name}": data for name, data in prose.items()}
            self.write_pages(page, files | {feedback: book.feedback(entry)}, was_theirs)
            if any((self.top / EDITED / page).glob("*")):
                entry.flags.append(f"edits set aside: see {EDITED}/{page}/")
            rows += [book.row(entry, student, feedback) for student in entry.authors]
        for id in sorted(pages.keys() - entries.keys()):
            self.write_pages(pages[id], {})
            for name in filter(self.is_edited, sorted(self.names_of(pages[id]))):
                say(f"{name} has your edits, but no row in the gradebook any more")
        if book.rubric.questions:
            self.write_marks_sheet(book)

        return self.write_book(book, rows, written)

    def write_book(self, book: Gradebook, rows: list[Row], written: Table) -> list[Row]:
        merged = MergedBook(rows, written, Table.read(self.top / BOOK), book.sum_in)
        if not merged.is_whole:
            self.set_aside(BOOK, BOOK)
        ours: list[list[Cell]] = [list(row.values()) for row in rows]
        self.store(BOOK, sheet_bytes(merged.lines()), sheet_bytes([merged.titles, *ours]))
        return list(merged.shown.values())

    def feedback_of(self, entries: Sequence[Entry]) -> dict[str, bytes]:
        """With what the marker has added, by page."""
        return {entry.page: (self.top / FEEDBACK / f"{entry.page}.txt").read_bytes() for entry in entries}

    def write_review(self, files: Iterable[tuple[str, bytes]]) -> None:
        stale = {*(self.top / REVIEW).glob("*.html"), *(self.top / SIMILAR).glob("*.html")}
        for name, data in files:
            self.replace(name, data)
            stale.discard(self.top / name)
        for path in stale:
            path.unlink()
