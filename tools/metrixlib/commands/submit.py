"""Pack what is handed in for a lab, as build/submit/lab-N.zip.

It takes the files as they are now, committed or not. It warns of unanswered questions, a missing or stale
measurement, and changed files that are not collected, and packs the rest all the same.
"""

import argparse
import json
import os

from .. import labs
from ..grading import rubric
from ..host import BUILD, TOP, say
from ..source.repository import mode_for_copy, write_zip
from ..student import review
from ..student.origin import origin_of_this_tree
from ..student.submission import FORMAT, MANIFEST, PLAIN_NAME, is_collected


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lab", metavar="LAB")


def main(arguments: argparse.Namespace) -> int:
    lab = rubric.load(labs.find(arguments.lab).number, private=False)
    kernel = (path.relative_to(TOP) for folder in labs.KERNEL_FOLDERS for path in (TOP / folder).rglob("*"))
    files = {}
    for name in sorted(map(str, {*kernel, *lab.collected(TOP)})):
        if not is_collected(name, lab.collects) or not (TOP / name).is_file():
            continue
        if PLAIN_NAME.fullmatch(name):
            files[name] = (TOP / name).read_bytes()
        else:
            say(f"leaving out {name}: a name may hold only letters, digits and _ . + -")
    path = BUILD / f"submit/lab-{lab.lab}.zip"
    manifest = {"format": FORMAT, "lab": lab.lab} | origin_of_this_tree().fields()
    write_zip(path, files | {MANIFEST: json.dumps(manifest).encode()}, mode_for_copy(TOP, files))
    doubts = list(review.warnings(lab, files))
    for doubt in doubts:
        say(f"warning: {doubt}")
    print(f"Hand in {os.path.relpath(path)} ({len(files)} files)"
          f"{', or see to the warnings and run this again' if doubts else ''}.")
    return 0
