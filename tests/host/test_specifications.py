"""Every sentence of a lab's specification is in its instructor/coverage.txt, with the tests that check it."""

import re

import pytest

from metrixlib import labs
from metrixlib.grading import rubric
from metrixlib.host import TOP

NO_RULE = {"(defines)", "(allows)", "(advises)"}
TESTS_IN_BRACKETS = re.compile(r" \(`[a-z-]+`(?:, `[a-z-]+`)*\)")
HEADINGS = re.compile(r"^#.*|^\|.*\n\|[-:|]+\|$|^\*\*[^*.]*\*\*$|<!--.*-->", re.MULTILINE)
NEXT_BLOCK = re.compile(r"\n\s*\n|\n(?=\|)|\n\d+\. ")
NEXT_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z`*])")


def sentences(handout):
    """Those of the section called Specification. A row of a table counts as one."""
    text = handout.partition("\n## Specification\n")[2].partition("\n## ")[0]
    text = HEADINGS.sub("", re.sub(r"(?m)^ +", "", text))
    found = []
    for block in NEXT_BLOCK.split(text):
        block = re.sub(r"^\d+\. ", "", TESTS_IN_BRACKETS.sub("", " ".join(block.split())))
        found += [block] if block.startswith("|") else NEXT_SENTENCE.split(block)
    return [sentence for sentence in found if sentence]


def faults(handout, coverage, tests):
    entries = [line.split(": ", 1) for line in coverage.splitlines() if line and not line.startswith("#")]
    wanted, listed = sentences(handout), [sentence for _, sentence in entries]
    named = {name for names, _ in entries for name in names.split(", ")}
    return [*(f"no test is named for: {sentence}" for sentence in wanted if sentence not in listed),
            *(f"no longer in the specification: {sentence}" for sentence in listed if sentence not in wanted),
            *(f"no such test: {name}" for name in sorted(named - {*tests, *NO_RULE})),
            *(f"a test of nothing that is specified: {name}" for name in tests if name not in named)]


@pytest.mark.parametrize("lab", [lab for lab in labs.LABS if lab])
def test_every_sentence_has_a_test(lab):
    folder, loaded = TOP / labs.LABS[lab].folder, rubric.load(lab, private=False)
    coverage = (folder / "instructor/coverage.txt").read_text()
    # A deduction checks what every lab owes, so no sentence needs to call for it.
    tests = [test.name
             for test in loaded.tests if not test.deducts or re.search(rf"(?m)^[^:]*{test.name}", coverage)]
    assert faults((folder / "README.md").read_text(), coverage, tests) == []


HANDOUT = """
## Specification

1. A bell
   rings. It is loud. (`bell`)

| Knob | Default |
|---|--:|
| `volume` | 11 |

## Hints

Listen.
"""
COVERAGE = "bell: A bell rings.\n(advises): It is loud.\nbell, knob: | `volume` | 11 |\n"


@pytest.mark.parametrize("handout, tests, expected", [
    (HANDOUT, ["bell", "knob"], []),
    (HANDOUT.replace("loud.", "loud. It stops."), ["bell", "knob"], ["no test is named for: It stops."]),
    (HANDOUT.replace("11", "10"), ["bell", "knob"],
     ["no test is named for: | `volume` | 10 |", "no longer in the specification: | `volume` | 11 |"]),
    (HANDOUT, ["bell", "gong"], ["no such test: knob", "a test of nothing that is specified: gong"])])
def test_a_gap_is_found(handout, tests, expected):
    assert faults(handout, COVERAGE, tests) == expected
