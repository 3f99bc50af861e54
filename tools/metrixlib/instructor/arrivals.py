"""When each submission was handed in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path

from ..files.dates import read_time
from ..files.sheets import Row, words
from ..host import MetrixError
from .download import Upload
from .labels import BLACKBOARD, CANVAS
from .roster import Roster, Student, first_of
from .rows import rows_by_student

HEADINGS = ("submitted", "submittedat", "submitteddate", "submissiontime", "submissiontimestamp", "time")
BY_FILES = "files"  # for --times


@dataclass
class Arrivals:
    zone: tzinfo | None  # of a time that names none
    by_files: bool  # whether a file's date is when it was handed in
    listed: dict[str, datetime] = field(default_factory=dict)  # by the id of a student or a team

    def take(self, rows: Mapping[Student, tuple[str, str]]) -> None:
        """Each student's time, and where it stands."""
        self.listed |= {student.id: read_time(text, where, self.zone)
                        for student, (text, where) in rows.items() if text.strip("'-")}

    def take_sheet(self, path: Path, roster: Roster, assignment: str) -> None:
        def is_this_labs(row: Row) -> bool:
            """Canvas's report of late work lists every assignment."""
            return words(row.cells.get("assignmentname", assignment)) == words(assignment)
        self.take({student: (first_of(row, HEADINGS), row.where)
                   for student, row in rows_by_student(path, roster, HEADINGS, is_this_labs).items()})

    def require_some(self, uploads: Sequence[Upload]) -> None:
        in_names = any(each.label.service in (CANVAS, BLACKBOARD) for each in uploads)
        if not (self.listed or self.by_files or in_names):
            raise MetrixError("nothing says when the work was handed in; give --times with a sheet, "
                              f"or `--times {BY_FILES}` to go by the dates of the files")

    def time_of(self, upload: Upload, senders: Sequence[Student]) -> datetime | None:
        """`senders` are those who may have sent it."""
        if self.by_files:
            return datetime.fromtimestamp(upload.modified // 60 * 60, self.zone).astimezone()
        if listed := [self.listed[each.id] for each in senders if each.id in self.listed]:
            return max(listed)
        if upload.label.service == BLACKBOARD:
            return read_time(str(upload.label.order), upload.name, self.zone)
        return None
