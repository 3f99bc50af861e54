# INSTRUCTOR ONLY
"""Grade a class's submissions into a gradebook, feedback, and the sheet that Canvas or Moodle imports.

DIR is the zip that the service gives, or a folder. Each entry of it is one submission: a zip, a tar or a
folder, named after its student. Run the same command again to go on after an interruption, or to add late
work or marks: only what is new is graded, and what you have written in the output folder is kept.

Sheets may be CSV or .xlsx. The roster and the policy hold for later runs too; `none` withdraws one of them.
"""

import argparse
import contextlib
import os
import stat
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .. import host, labs
from ..grading import VERSION, grader
from ..host import MetrixError, say
from ..instructor.archives import ARCHIVE
from ..instructor.book_edits import Row
from ..instructor.changes import Starters
from ..instructor.course import Course, Options
from ..instructor.download import Upload, open_download
from ..instructor.gradebook import Gradebook, enter
from ..instructor.kit import Kit
from ..instructor.labels import CANVAS, MOODLE
from ..instructor.names import canonical, legible
from ..instructor.output import BOOK, OUR_FOLDERS, SUMMARY, UPLOAD, Output
from ..instructor.record import Record, read_record
from ..instructor.review import Review, read_earlier
from ..instructor.sandbox import Sandbox
from ..instructor.session import Session
from ..instructor.upload import feedback_zip, final_grades, is_marked

ENOUGH_VOTES = 15  # submissions that say which lab they are for
MOST_FLAGS_SHOWN = 40


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--lab", type=int, help="which lab (default: the one that most were packed for)")
    add("--marks", type=Path, metavar="SHEET", help="marks for the prose, besides the output's marks.csv")
    add("--output", type=Path, metavar="FOLDER", help="where the gradebook goes (default: DIR-grades)")
    add("--seed", type=int, help="the whole class's seed (default: that of the last run, or a new one)")
    add("--jobs", type=positive, default=os.cpu_count() or 1, metavar="N", help="how many to grade at once")
    add("--repeat", metavar="STUDENT", help="grade this student afresh, print the report, and change nothing")
    add = parser.add_argument_group("the roster and the policy").add_argument
    add("--roster", metavar="SHEET", help="the class: Canvas's gradebook, Moodle's worksheet, or any list")
    add("--column", metavar="TITLE", help="the assignment in Canvas (default: the one named after the lab)")
    add("--due", metavar="TIME", help="such as '2027-03-05 23:59', with a zone if it is not this host's")
    add("--late-penalty", metavar="RATE", help="of full marks: 10%%/day, 1%%/hour, or 20%% just once")
    add("--extensions", metavar="SHEET", help="students, and a column called due, days or hours")
    add("--times", metavar="SHEET", help="students, and a column called submitted; or `files`, to go by them")
    add("--teams", metavar="SHEET", help="students, and a column called team")
    add("--earlier", action="append", metavar="DIR", help="another year's submissions, to look for copies in")
    add("--blind", action="store_true", help="show markers aliases; it must be given on the first run")


def usual_lab(uploads: Sequence[Upload]) -> int | None:
    packed_for = Counter[int]()
    for upload in uploads:
        with contextlib.suppress(MetrixError):
            if (lab := upload.read([]).lab) is not None:
                packed_for[lab] += 1
        if max(packed_for.values(), default=0) >= ENOUGH_VOTES:
            break
    return next((lab for lab, count in packed_for.items() if 2 * count > packed_for.total()), None)


def choose_lab(given: int | None, uploads: Sequence[Upload], saved: Record | None, place: Path) -> int:
    """Canvas calls every download submissions.zip, so the next lab's must not pass for this one's."""
    lab = usual_lab(uploads) if given is None else given
    if saved and lab not in (None, saved.lab):
        raise MetrixError(f"{place} holds the grades of lab {saved.lab}; give another --output"
                          + f", or --lab {saved.lab} if that is what these are for" * (given is None))
    if saved:
        return saved.lab
    if lab is None:
        raise MetrixError("the submissions do not say which lab they are for; give --lab")
    return lab


def check_output(output: Path, folder: Path) -> Record | None:
    """Refuses a place where grades and other files would mix. Returns what the last run left there."""
    place = output.resolve()
    if place == folder or folder in place.parents[1:] or folder == place / UPLOAD \
            or any(folder.is_relative_to(place / each) for each in OUR_FOLDERS):
        raise MetrixError(f"{output} would mix the grades with the submissions; give another --output")
    record = read_record(output)
    if not record and output.exists() and any(not name.startswith(".") for name in os.listdir(output)):
        raise MetrixError(f"{output} holds something other than these grades; give another --output")
    return record


def keep_private(output: Path) -> None:
    """From here on, new files are the user's alone; or their group's too, if it may write to the folder."""
    os.umask(0o007 if output.exists() and output.stat().st_mode & stat.S_IWGRP else 0o077)


def repeat(session: Session, uploads: Sequence[Upload], course: Course, output: Output, who: str) -> int:
    meant = course.teams.everyone.by_first_id.get(canonical(who)) \
        or output.record.other_names(course.teams).get(who) or course.teams.match_files([who])[who].owner
    unit = course.teams.unit_of(meant) if meant else None
    chosen = [each for each in uploads if each.name == who] \
        or [each for each in uploads if unit and course.matches[each.name].owner == unit]
    if not chosen:
        raise MetrixError(f"there is no submission from {who}")
    session.kit.prepare()
    for grade in map(session.grade, chosen):
        name = who if output.record.blind else grade.name
        print(f"{legible(name)}: hash {grade.hash or 'none'}\n{grade.text.rstrip() or grade.reason}")
    return 0


def hand_back(output: Output, course: Course, book: Gradebook, rows: Sequence[Row]) -> list[str]:
    """Writes what is uploaded to the service, and returns what the user should be told of it."""
    output.replace(UPLOAD, feedback_zip(book.entries, output.feedback_of(book.entries)))
    told = [f"Feedback, named for upload: {output.top / UPLOAD}"]
    for service in (CANVAS, MOODLE):
        name, data = f"{service.lower()}-import.csv", None
        if cause := course.no_sheet.get(service):
            told.append(f"No sheet for {service}: {cause}")
        elif course.sheet.service == service:
            data, count = course.sheet.fill(final_grades(book, rows), book.full_marks)
            kind = "totals" if is_marked(book, rows) else "scores, without the prose, which has no marks yet"
            told.append(f"For {service}, {count} of {len(course.teams.roster.students)} students' {kind}: "
                        f"{output.top / name}")
            told.append(f"  {course.sheet.advice}")
        output.update(name, data, name, may_merge=False)
    return told


def print_flags(rows: Sequence[Row]) -> None:
    flagged = [row for row in rows if row["flags"]]
    for row in flagged[:MOST_FLAGS_SHOWN]:
        print(legible(f"{row['id']}: {row['flags']}"))
    if rest := len(flagged[MOST_FLAGS_SHOWN:]):
        print(f"and {rest} more with flags")


def grade_class(arguments: argparse.Namespace, uploads: list[Upload], options: Options,
                output: Output) -> int:
    record = output.record
    kit = Kit(labs.find(record.lab).number, Sandbox(hidden=[arguments.folder, output.top, *options.earlier]))
    course = Course(options, uploads, kit.lab, output.last_ids)
    if arguments.repeat:
        return repeat(Session(kit, record.seed, None), uploads, course, output, arguments.repeat)
    record.follow_files(output.last_ids, course.matches, course.teams.everyone)
    record.take_marks(output.top, arguments.marks, course.teams, kit.rubric.questions)
    starters = Starters(record.lab)
    earlier = read_earlier(options.earlier, kit, starters)

    say(f"grading {len(uploads)} submissions of lab {record.lab} with seed {record.seed}")
    for line in course.policy():
        say(legible(line))
    kit.prepare()
    keep_private(output.top)
    with output.in_use():
        grades = Session(kit, record.seed, output).grade_all(uploads, starters, arguments.jobs, record.blind)
        for grade in grades:
            grade.time = course.time_of(grade)
        book = Gradebook(kit.rubric, record.seed, f"v{VERSION}.{kit.rubric.version}-{kit.fingerprint}",
                         enter(course.teams, grades, course.matches, record.marks),
                         has_teams=bool(course.teams.members),
                         has_penalty=bool(options.due and options.late_penalty))
        course.judge(book.entries, record.arrived)
        output.name_pages(book.entries, course.sheet.numbers_students)
        review = Review(book, starters, earlier)
        rows = output.write(book)
        told = hand_back(output, course, book, rows)
        output.write_review(review.files(rows))
    if not record.blind:
        print_flags(rows)
    graded = sum(grade.score is not None for grade in grades)
    print(f"The class at a glance: {output.top / SUMMARY}", *map(legible, told),
          f"Graded {graded} of {len(grades)} submissions: {output.top / BOOK}", sep="\n")
    return 0


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.resolve()
    place = arguments.output or folder.with_name(
        f"{folder.name if folder.is_dir() else ARCHIVE.sub('', folder.name)}-grades")
    saved = check_output(place, folder)
    if arguments.blind and saved and saved.pages and not saved.blind:
        raise MetrixError(f"{place} already shows whose each work is; for --blind, give another --output")
    options = Options.after(saved.options if saved else {}, vars(arguments))
    if any(map(folder.is_relative_to, options.earlier)):
        raise MetrixError(f"--earlier must not hold {folder}, or everyone would be like themselves")
    ours = {path.resolve() for path in (place, arguments.marks, *options.files,
                                        *map(Path, saved.sheets if saved else ())) if path}
    with open_download(folder, lambda path: path.resolve() in ours or bool(read_record(path))) as uploads:
        lab = choose_lab(arguments.lab, uploads, saved, place)
        record = saved or Record(lab, grader.new_seed())
        record.seed = record.seed if arguments.seed is None else arguments.seed
        record.options, record.blind = options.stored(), record.blind or arguments.blind
        host.install("build", "bochs", "grade", "course", "class")
        return grade_class(arguments, uploads, options, Output(place, record))
