# INSTRUCTOR ONLY
"""Grade a folder of submissions into a gradebook, with feedback for each student.

Each entry of DIR is one submission: a zip, a tar or a folder, named after its student. Run the same command
again to go on after an interruption, or to add late work or marks: only what is new is graded, and what you
have written in the output folder is kept.
"""

import argparse
import contextlib
import json
import os
import stat
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import host, labs
from ..grading import VERSION, grader
from ..grading.results import OUT_OF_TIME, NotGraded, printable, write_results
from ..host import MetrixError, say
from ..instructor.archives import is_litter
from ..instructor.book_edits import Table
from ..instructor.gradebook import Grade, Gradebook, enter
from ..instructor.kit import Kit, fingerprint
from ..instructor.names import canonical
from ..instructor.output import BOOK, OUR_FOLDERS, WRITTEN, Output, Record, hash_in, read_record
from ..instructor.owners import Match, class_of_files, match_files
from ..instructor.roster import Roster, read_roster
from ..instructor.sandbox import Sandbox
from ..instructor.unpack import Submission, read_submission
from ..source.repository import Files

ACCIDENTS = ("build error", "panic", "triple fault", "hang", "stopped", "check error", OUT_OF_TIME)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--lab", type=int, help="which lab (default: the one that most were packed for)")
    add("--roster", type=Path, metavar="CSV", help="the class, to find who is missing")
    add("--marks", type=Path, metavar="CSV", help="marks for the prose, besides the output's marks.csv")
    add("--output", type=Path, metavar="FOLDER", help="where the gradebook goes (default: DIR-grades)")
    add("--seed", type=int, help="the whole class's seed (default: that of the last run, or a new one)")
    add("--jobs", type=positive, default=os.cpu_count() or 1, metavar="N", help="how many to grade at once")
    add("--repeat", metavar="STUDENT", help="grade this student afresh, print the report, and change nothing")


@dataclass
class Session:
    kit: Kit
    seed: int
    output: Output | None  # which has the results that need not be worked out again

    def results(self, files: Files) -> dict[str, Any]:
        stored = self.output and self.output.result_file(fingerprint(files), self.seed, self.kit.fingerprint)
        if stored:
            with contextlib.suppress(FileNotFoundError, ValueError):
                return dict(json.loads(stored.read_text()))
        results, text = self.kit.grade(files, self.seed)
        results["text"] = text
        if stored and all(test["extra_data"]["verdict"] != OUT_OF_TIME for test in results["tests"]):
            write_results(stored, results)
        return results

    def earlier_results(self, grade: Grade) -> dict[str, Any] | None:
        """Those that the gradebook's row for the same files came from. Notes their seed and grader."""
        if not (output := self.output):
            return None
        rows = Table.read(output.top / WRITTEN / BOOK).by_id() or Table.read(output.top / BOOK).by_id()
        for row in (row for row in rows.values() if hash_in(row) == grade.hash):
            with contextlib.suppress(OSError, LookupError, ValueError):
                stored = output.result_file(grade.hash, row["seed"], row["grader"].rpartition("-")[2])
                results = dict(json.loads(stored.read_text()))
                grade.seed, grade.grader = row["seed"], row["grader"]
                return results
        return None

    def examine(self, submission: Submission, grade: Grade) -> dict[str, Any]:
        """Returns the results, and fills in the grade's hash and notes."""
        self.kit.require_code(submission)
        grade.hash = fingerprint(submission.files)
        if misfit := self.kit.misfit(submission):
            # An upgrade in the middle of a term must not empty the gradebook.
            if not (earlier := self.earlier_results(grade)):
                raise NotGraded(misfit)
            grade.notes = [*submission.notes, f"score kept: {misfit}"]
            return earlier
        results = self.results(submission.files)
        grade.notes = self.kit.remarks(submission, results)
        return results

    def grade(self, path: Path) -> Grade:
        grade = Grade(path)
        try:
            submission = self.kit.read(path)
            grade.notes, grade.prose = submission.notes, submission.prose
            results = self.examine(submission, grade)
        except (MetrixError, OSError) as error:
            verdict = NotGraded.of(error)
            grade.reason = f"not graded: {verdict.cause}"
            if verdict.evidence:
                say(f"{printable(grade.name)}:\n{verdict.evidence.rstrip()}")
            return grade
        verdicts = {test["extra_data"]["verdict"] for test in results["tests"]}
        grade.score, grade.text = results["score"], results["text"]
        grade.reason = ", ".join(filter(verdicts.__contains__, ACCIDENTS))
        grade.tests = {test["name"]: test["score"] for test in results["tests"]}
        return grade

    def grade_all(self, paths: list[Path], jobs: int) -> list[Grade]:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                runs = [pool.submit(self.grade, path) for path in paths]
                for count, run in enumerate(as_completed(runs), 1):
                    grade = run.result()
                    score = "" if grade.score is None else f"{grade.score:g}/100 "
                    say(printable(f"[{count}/{len(paths)}] {grade.name}: {score}{grade.reason}".rstrip()))
            except BaseException:
                self.kit.sandbox.stopped.set()
                pool.shutdown(cancel_futures=True)
                say("stopped; the same command goes on from here")
                raise
        return [run.result() for run in runs]


def find_submissions(folder: Path, others: list[Path | None]) -> list[Path]:
    ours = {path.resolve() for path in others if path}
    paths = [path for path in sorted(folder.iterdir()) if not is_litter(path.name)
             and not path.name.startswith(".") and path.resolve() not in ours and not read_record(path)]
    if (folder / "kern").is_dir() or not paths:
        raise MetrixError(f"{folder} should hold one zip, tar or folder for each student")
    return paths


def usual_lab(paths: list[Path]) -> int:
    packed_for = Counter[int | None]()
    for path in paths:
        with contextlib.suppress(MetrixError):
            packed_for[read_submission(path, []).lab] += 1
    for lab, count in packed_for.most_common():
        if lab is not None and 2 * count > packed_for.total() - packed_for[None]:
            return lab
    raise MetrixError("the submissions do not say which lab they are for; give --lab")


def check_output(output: Path, folder: Path) -> Record | None:
    """Refuses a place where grades and other files would mix. Returns what the last run left there."""
    place = output.resolve()
    if place == folder or folder in place.parents[1:] \
            or any(folder.is_relative_to(place / each) for each in OUR_FOLDERS):
        raise MetrixError(f"{output} would mix the grades with the submissions; give another --output")
    record = read_record(output)
    if not record and output.exists() and any(not name.startswith(".") for name in os.listdir(output)):
        raise MetrixError(f"{output} holds something other than these grades; give another --output")
    return record


def keep_private(output: Path) -> None:
    """From here on, new files are the user's alone; or their group's too, if it may write to the folder."""
    os.umask(0o007 if output.exists() and output.stat().st_mode & stat.S_IWGRP else 0o077)


def repeat(session: Session, paths: list[Path], roster: Roster, matches: dict[str, Match], who: str) -> int:
    meant = roster.by_first_id.get(canonical(who)) or match_files([who], roster)[who].owner
    chosen = [path for path in paths if path.name == who] \
        or [path for path in paths if meant and matches[path.name].owner == meant]
    if not chosen:
        raise MetrixError(f"there is no submission from {who}")
    session.kit.prepare()
    for grade in map(session.grade, chosen):
        print(f"{printable(grade.name)}: hash {grade.hash or 'none'}\n{grade.text.rstrip() or grade.reason}")
    return 0


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.resolve()
    place = arguments.output or folder.with_name(f"{folder.name}-grades")
    saved = check_output(place, folder)
    sheets = map(Path, saved.sheets if saved else ())
    paths = find_submissions(folder, [place, arguments.roster, arguments.marks, *sheets])
    lab = arguments.lab if arguments.lab is not None else saved.lab if saved else usual_lab(paths)
    if saved and saved.lab != lab:
        raise MetrixError(f"{place} holds the grades of lab {saved.lab}; give another --output")
    output = Output(place, saved or Record(lab, grader.new_seed()))
    seed = output.record.seed = output.record.seed if arguments.seed is None else arguments.seed

    host.install("build", "bochs", "grade", "course", "class")
    kit = Kit(labs.find(lab).number, Sandbox(hidden=[folder, place]))
    if arguments.roster:
        roster = read_roster(arguments.roster)
        matches = match_files((path.name for path in paths), roster)
    else:
        roster, matches = class_of_files((path.name for path in paths), output.last_ids)
    if arguments.repeat:
        return repeat(Session(kit, seed, None), paths, roster, matches, arguments.repeat)
    output.take_marks(arguments.marks, roster, kit.rubric.questions)

    say(f"grading {len(paths)} submissions of lab {lab} with seed {seed}")
    kit.prepare()
    keep_private(place)
    with output.in_use():
        grades = Session(kit, seed, output).grade_all(paths, arguments.jobs)
        version = f"v{VERSION}.{kit.rubric.version}-{kit.fingerprint}"
        entries = enter(roster, grades, matches, output.record.marks)
        rows = output.write(Gradebook(kit.rubric, seed, version, entries))
    for row in rows:
        if row["flags"]:
            print(printable(f"{row['id']}: {row['flags']}"))
    graded = sum(grade.score is not None for grade in grades)
    print(f"Graded {graded} of {len(grades)} submissions: {place / 'gradebook.csv'}")
    return 0
