# INSTRUCTOR ONLY
"""Make a students' git repository, or add a commit that corrects one.

It holds the files that git knows of, as they are now, less the instructor's material and the solutions of
the labs that are set. A correction keeps the handout's stage and electives unless others are given.
"""

import argparse
from pathlib import Path

from .. import labs
from ..host import STAGES, TOP, MetrixError
from ..instructor.handout import students_tree
from ..instructor.redact import source_names
from ..labs import Handout, listed
from ..source.repository import HANDOUT_SUBJECT, Repository, refuse_to_lose, write_files
from ..student.origin import Origin, origin_of_handout, records_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a new or empty folder, or an earlier handout")
    add("--stage", type=int, choices=STAGES, metavar="N", help="give labs 1 to N solved (default: 0)")
    add("--assign", metavar="'5 7'", help="set these electives, which otherwise come solved")


def electives(text: str) -> frozenset[int]:
    chosen = [labs.find(word) for word in text.replace(",", " ").split()]
    for lab in chosen:
        if not lab.elective:
            raise MetrixError(f"lab {lab.number} is not an elective; it is set unless STAGE reaches it")
    return frozenset(lab.number for lab in chosen)


def earlier_handout(repository: Repository) -> Handout | None:
    """Refuses any folder in which a handout would replace someone's work."""
    folder = repository.top
    if not folder.exists() or not any(folder.iterdir()):
        return None
    earlier = labs.handout(folder)
    if not earlier or not repository.exists:
        raise MetrixError(f"{folder} is not empty, and is not a handout; name a new folder")
    if repository.is_dirty() or not repository.git("log", "-1", "--format=%s").startswith(HANDOUT_SUBJECT):
        raise MetrixError(f"{folder} has been changed since it was handed out; make the correction in a new "
                          "folder, and merge that with `make adopt FILE=folder`")
    return earlier


def require_same_release(folder: Path, ours: Origin) -> None:
    """Students would pull the new commit, and git would merge another release's kernel into their work."""
    if not (theirs := origin_of_handout(records_in(folder))).fits(ours):
        raise MetrixError(f"{folder} was handed out from {theirs}, and this is {ours}, so nothing was "
                          f"changed. Correct it with release {theirs.release}, or name a new folder for a "
                          "new class")


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.expanduser()
    if folder.resolve().is_relative_to(TOP) and not folder.resolve().is_relative_to(TOP / "build"):
        raise MetrixError(f"{folder} is inside the instructor's tree; name a folder outside it")
    repository = Repository(folder)
    earlier = earlier_handout(repository)
    default = earlier or Handout()
    handout = Handout(default.stage if arguments.stage is None else arguments.stage,
                      default.assigned if arguments.assign is None else electives(arguments.assign))
    if earlier and (known := earlier.solved - handout.solved):
        raise MetrixError(f"the history of {folder} has lab {listed(known)} solved; name a new folder")

    files = students_tree(source_names(), handout)
    if earlier:
        require_same_release(folder, origin_of_handout(files))
    if not earlier:
        folder.mkdir(parents=True, exist_ok=True)
        repository.git("init", "--quiet", "--initial-branch=main")
    old = repository.files_at("HEAD") if earlier else {}
    if files == old:
        print(f"{folder} is up to date.")
        return 0
    refuse_to_lose(folder, files, old)
    write_files(folder, files, replacing=old)
    repository.git("add", "--force", "--", *files)  # even those that the user's own settings ignore
    repository.commit_all(f"{HANDOUT_SUBJECT} at stage {handout.stage}{', corrected' if earlier else ''}",
                          anonymous=True)
    offered = {lab.number for lab in labs.on_offer()}
    print(f"{'Corrected' if earlier else 'Made'} {folder}. "
          f"Labs set: {listed(offered - handout.solved)}. Given solved: {listed(offered & handout.solved)}.")
    return 0
