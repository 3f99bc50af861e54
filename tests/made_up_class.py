"""A made-up class, as Canvas or Moodle gives it. For a benchmark of grade-class, from the top of the tree:

    PYTHONPATH=tools /usr/bin/python3 tests/made_up_class.py FOLDER LAB [STUDENTS [ZIP...]]

writes FOLDER/canvas.zip and canvas.csv, and the same for Moodle. Each ZIP is a solution of your own, which
one student hands in; one in two also has a disguised copy in the class.
"""

import random
import sys
import zipfile
from pathlib import Path

import made_up_kernels
from made_up_kernels import Kernel
from made_up_services import Person, Unflagged, canvas_gradebook, csv_bytes, download, moodle_worksheet
from metrixlib import labs
from metrixlib.source.repository import write_files, zip_bytes

FIRST = "Ann Zoë Hùng Иван 伟 राम محمد Γιώργος Tom Eva 민준 José Ada Kim Ravi Noor Per Uma Bo Lea".split()
LAST = "Lee Müller Vu Петров 王 शर्मा حسن Νίκου Ito Berg 김 O'Neil Rao Park Okafor Diaz Cohen Aho Sy".split()
MISSING, CUT_SHORT, OVERSIZED, ESSAY = TROUBLES = "missing", "cut short", "oversized", "essay"
ON_TIME, LATE = "Friday, 5 March 2027, 9:00 PM", "Saturday, 6 March 2027, 9:00 AM"


def own_kernels(lab, paths):
    for number, path in enumerate(paths):
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        yield Kernel(f"own-{number}", "own", f"own-{number}", files)
        if number % 2:
            copy = made_up_kernels.disguised(files, made_up_kernels.starter(lab), "everything", number)
            yield Kernel(f"own-{number}-disguised", "disguised", f"own-{number}", copy)


def enrol(lab, size, paths=()):
    """Each student, with their kernel or one of TROUBLES. Every kernel is someone's."""
    chance, kernels = random.Random(lab), made_up_kernels.submissions(lab)
    works = [*TROUBLES, MISSING, *own_kernels(lab, paths), *kernels]
    works += chance.choices(kernels, k=size - len(works))
    chance.shuffle(works)
    return {Person(10_000 + number, chance.choice(FIRST), chance.choice(LAST), f"s{number:04}"): work
            for number, work in enumerate(works)}


def is_late(person):
    return person.number % 20 == 0


def handed_in(lab, person, work):
    """The file's name and its contents."""
    if work == ESSAY:
        return "essay.pdf", b"%PDF-1.4"
    files = made_up_kernels.submissions(lab)[0].files if work in TROUBLES else work.files
    answers = f"{labs.LABS[lab].folder}/answers.md"
    files = files | {answers: files[answers] + f"\nWritten by {person.name}, {person.login}.\n".encode()}
    data = zip_bytes(files | ({"kern/fs/dump.c": bytes(100_000_000)} if work == OVERSIZED else {}))
    return f"lab-{lab}.zip", data[:len(data) // 2] if work == CUT_SHORT else data


def write(folder, lab, students):
    files = {person: handed_in(lab, person, work) for person, work in students.items() if work != MISSING}
    times = {each: {"Last modified (submission)": "-" if each not in files else LATE
                    if is_late(each) else ON_TIME}
             for each in students}
    write_files(folder, {
        "canvas.zip": download({each.on_canvas(name, is_late(each)): data for each,
                                (name, data) in files.items()},
                               Unflagged),
        "canvas.csv": csv_bytes(canvas_gradebook(students,
                                                 [("Quiz (70)", "10.00"), (f"Lab {lab} (71)", "100.00")])),
        "moodle.zip": download({f"{each.on_moodle()}/{name}": data for each, (name, data) in files.items()}),
        "moodle.csv": csv_bytes(moodle_worksheet(students, times))})


if __name__ == "__main__":
    folder, lab, size = Path(sys.argv[1]), int(sys.argv[2]), int((sys.argv[3:] or [200])[0])
    write(folder, lab, students := enrol(lab, size, sys.argv[4:]))
    (folder / "truth.csv").write_bytes(csv_bytes([("id", "kernel", "kind", "family"), *(
        (each.number, *((work, "", "") if work in TROUBLES else (work.name, work.kind, work.family)))
        for each, work in students.items())]))
