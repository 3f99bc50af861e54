"""What goes back to the learning management system: the final grades, and feedback named for upload."""

import io
import tarfile
from collections.abc import Mapping, Sequence

from ..grading.rubric import FULL_MARKS
from ..source.repository import Files, zip_bytes
from .archives import ARCHIVE
from .book_edits import Row, values_in
from .gradebook import Entry, Gradebook, add_up, less_penalty
from .labels import CANVAS, MOODLE
from .lms import Final
from .names import canonical, file_name

FEEDBACK_FILE = "feedback.txt"


def is_marked(book: Gradebook, rows: Sequence[Row]) -> bool:
    """Whether anyone's prose has a mark."""
    return any(row[f"prose {each.name}"] not in (None, "") for row in rows for each in book.rubric.questions)


def final_grades(book: Gradebook, rows: Sequence[Row]) -> dict[str, Final]:
    """From the gradebook's rows, so that what was typed over them counts.

    Until the first mark, the score stands in for the total. After it, that would be unfair to the marked.
    """
    entries = {canonical(author.id): entry for entry in book.entries for author in entry.authors}
    by_score, finals = not is_marked(book, rows), {}
    for row in rows:
        cells, entry = values_in(row), entries[id := canonical(str(row["id"]))]
        score, points = add_up(cells["score"]), add_up(cells["total"])
        if points is None and by_score:
            points = less_penalty(score, FULL_MARKS, cells)
        if points is not None and entry.in_class:
            tests = "not run" if score is None else f"{score:g}/{FULL_MARKS}"
            out_of = FULL_MARKS if by_score else book.full_marks
            finals[id] = Final(points, out_of, "; ".join([tests, *book.remarks(entry)]))
    return finals


def packed_like(name: str, feedback: bytes) -> bytes:
    """Canvas shows feedback under the name of the student's own file, so it must be of that kind."""
    if not (kind := ARCHIVE.search(name.lower())):
        return feedback
    if kind[1] == "zip":
        return zip_bytes({FEEDBACK_FILE: feedback})
    compression = "gz" if kind[1] == "tgz" else kind[2] or ""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        member = tarfile.TarInfo(FEEDBACK_FILE)
        member.size = len(feedback)
        archive.addfile(member, io.BytesIO(feedback))
    return data.getvalue()


def feedback_zip(entries: Sequence[Entry], feedback: Mapping[str, bytes]) -> bytes:
    """`feedback` is by page. A service's file is answered under its own name, even if it is unmatched."""
    files, taken = Files(), set[str]()
    for entry in entries:
        if not entry.grade:
            continue
        name, label, text = entry.grade.name, entry.grade.upload.label, feedback[entry.page]
        if label.service == CANVAS:
            files[name] = packed_like(name, text)
        elif label.service == MOODLE:
            # Moodle looks for the number after the first underscore.
            who = label.who.replace("_", " ")
            files[f"{who}_{label.number}_assignsubmission_file_{FEEDBACK_FILE}"] = text
        else:
            taken.add(stem := file_name(entry.student.id, taken) if entry.mask else entry.page)
            files[f"{stem}.txt"] = text
    return zip_bytes(files)
