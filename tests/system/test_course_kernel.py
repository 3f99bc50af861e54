"""The kernel that the course reads, with every optional part left out, is enough for labs 0 to 4."""

import pytest

from metrixlib import host, labs
from metrixlib.grading import grader, rubric

SEED = 4242


def course_kernel(folder, *variables):
    parts = [part for part in labs.OPTIONAL_PARTS if list(host.TOP.glob(f"[dk]*/**/{part}/"))]
    host.make(f"OUT={folder}", f"WITHOUT={' '.join(parts)}", *variables, "kernel")
    return host.TOP / folder / "metrix.elf"


@pytest.mark.full
@pytest.mark.parametrize("lab", [0, *labs.COURSE])
def test_the_reference_scores_100(lab):
    loaded, folder = rubric.load(lab), f"build/course/stage-{lab}"
    grader.build_tools(loaded)
    kernel = course_kernel(folder, *loaded.reference)
    checking = course_kernel(f"{folder}/check", *loaded.reference, "CHECK=1") if loaded.checking else None
    results = grader.grade(loaded, kernel, rubric.labs()[lab] / "instructor/submission", SEED, checking=checking)
    assert results.score == 100 and results.flawless, results.text()
