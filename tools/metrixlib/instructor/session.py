"""Grades a class's uploads: each different kernel once, several at a time, and none that a former run has."""

import contextlib
import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..grading.results import OUT_OF_TIME, NotGraded, write_results
from ..host import MetrixError, say
from .changes import Changes, Starters
from .download import Upload
from .gradebook import Grade
from .kit import Kit, fingerprint
from .names import legible
from .output import Output
from .unpack import Submission

ACCIDENTS = ("build error", "panic", "triple fault", "hang", "stopped", "check error", OUT_OF_TIME)


def stored_results(file: Path | None) -> dict[str, Any] | None:
    with contextlib.suppress(FileNotFoundError, ValueError):
        return dict(json.loads(file.read_text())) if file else None
    return None


@dataclass
class Progress:
    """Prints a line for each submission. The time left goes by the kernels that have been graded so far."""

    submissions: int
    kernels: int  # still to be graded
    jobs: int
    is_blind: bool
    done: int = 0
    seconds: list[float] = field(default_factory=list)  # that each kernel took

    def time_left(self) -> str:
        if not (self.seconds and self.kernels):
            return ""
        minutes = math.ceil(sum(self.seconds) / len(self.seconds) * math.ceil(self.kernels / self.jobs) / 60)
        return f" (about {f'{minutes // 60} h ' * (minutes >= 60)}{minutes % 60} min left)"

    def report(self, grade: Grade) -> None:
        self.done += 1
        score = "" if grade.score is None else f"{grade.score:g}/100 "
        what = f"{score}{grade.reason.partition(':')[0]}" if self.is_blind \
            else f"{grade.name}: {score}{grade.reason}"
        say(legible(f"[{self.done}/{self.submissions}] {what.rstrip()}{self.time_left()}"))


@dataclass
class Session:
    kit: Kit
    seed: int
    output: Output | None  # which has the results that need not be worked out again

    def read(self, upload: Upload) -> Submission:
        return upload.read(self.kit.rubric.collects, self.kit.public, self.kit.lab.number)

    def result_file(self, hash: str) -> Path | None:
        return self.output.result_file(hash, self.seed, self.kit.fingerprint) if self.output else None

    def results(self, submission: Submission) -> dict[str, Any]:
        """They are stored for these very files, and for their code, which may come again with other prose."""
        own = self.result_file(fingerprint(submission.files))
        if results := stored_results(own):
            return results
        # Without the prefix, these would pass for the results of a submission that has no prose.
        shared = self.result_file(f"code-{fingerprint(submission.code)}")
        alike = stored_results(shared)
        results, text = alike and self.kit.reuse(alike, submission.files) \
            or self.kit.grade(submission.files, self.seed)
        results["text"] = text
        if all(test["extra_data"]["verdict"] != OUT_OF_TIME for test in results["tests"]):
            for file in filter(None, [own] if alike else [own, shared]):
                write_results(file, results)
        return results

    def earlier_results(self, grade: Grade) -> dict[str, Any] | None:
        """Those that the gradebook's row for the same files came from. Notes their seed and grader."""
        if not (self.output and (row := self.output.last_rows.get(grade.hash))):
            return None
        seed, grader = row.get("seed", ""), row.get("grader", "")
        if results := stored_results(self.output.result_file(grade.hash, seed, grader.rpartition("-")[2])):
            grade.seed, grade.grader = seed, grader
        return results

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
        results = self.results(submission)
        grade.notes = self.kit.remarks(submission, results)
        return results

    def grade(self, upload: Upload, submission: Submission | None = None) -> Grade:
        grade = Grade(upload)
        try:
            submission = submission or self.read(upload)
            grade.notes, grade.prose = submission.notes, submission.prose
            results = self.examine(submission, grade)
        except (MetrixError, OSError) as error:
            verdict = NotGraded.of(error)
            grade.reason = f"not graded: {verdict.cause}"
            if verdict.evidence:
                say(f"{legible(grade.name)}:\n{verdict.evidence.rstrip()}")
            return grade
        grade.score, grade.text = results["score"], results["text"]
        grade.tests = {test["name"]: test["score"] for test in results["tests"]}
        grade.verdicts = {test["name"]: test["extra_data"]["verdict"] for test in results["tests"]}
        grade.reason = ", ".join(each for each in ACCIDENTS if each in grade.verdicts.values())
        return grade

    def survey(self, uploads: Sequence[Upload],
               starters: Starters) -> tuple[list[Grade], list[list[Upload]], dict[Upload, Changes]]:
        """The grades that need no emulator; the other uploads, by kernel; and what each student added.

        A class's files would fill the memory, so those that have to wait are read again.
        """
        grades, waiting, changes = [], defaultdict[str, list[Upload]](list), dict[Upload, Changes]()
        by_code: dict[str, Changes] = {}
        for upload in uploads:
            try:
                submission = self.read(upload)
            except MetrixError as error:
                grades.append(Grade(upload, reason=f"not graded: {error}"))
                continue
            code = fingerprint(submission.code)
            can_be_graded = bool(submission.code) and not self.kit.misfit(submission)
            if can_be_graded:
                changes[upload] = by_code[code] = by_code.get(code) or starters.changes(submission.files)
            if can_be_graded and not stored_results(self.result_file(fingerprint(submission.files))):
                waiting[code].append(upload)
            else:
                grades.append(self.grade(upload, submission))
        return grades, list(waiting.values()), changes

    def grade_alike(self, uploads: Sequence[Upload]) -> tuple[list[Grade], float]:
        """Also returns the seconds that it took."""
        start = time.monotonic()
        return list(map(self.grade, uploads)), time.monotonic() - start

    def grade_all(self, uploads: Sequence[Upload], starters: Starters, jobs: int,
                  is_blind: bool) -> list[Grade]:
        """In the order of the uploads."""
        with ThreadPoolExecutor(jobs) as pool:
            try:
                grades, waiting, changes = self.survey(uploads, starters)
                progress = Progress(len(uploads), len(waiting), jobs, is_blind)
                for grade in grades:
                    progress.report(grade)
                if waiting:
                    say(f"different kernels still to grade: {len(waiting)}")
                for run in as_completed([pool.submit(self.grade_alike, each) for each in waiting]):
                    alike, seconds = run.result()
                    progress.kernels -= 1
                    progress.seconds.append(seconds)
                    grades += alike
                    for grade in alike:
                        progress.report(grade)
            except BaseException:
                self.kit.sandbox.stopped.set()
                pool.shutdown(cancel_futures=True)
                say("stopped; the same command goes on from here")
                raise
        for grade in grades:
            grade.changes = changes.get(grade.upload)
        return sorted(grades, key=lambda grade: grade.name)
