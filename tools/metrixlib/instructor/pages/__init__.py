"""The HTML pages in the folder of a class's grades: summary.html, review/PAGE.html and similar/NAME.html.

The modules work out what a page says, and the Jinja templates beside them lay it out and escape all text.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...grading.rubric import Rubric
from ...host import find_module
from ...report.document import document
from ..similarity import Lead, Line
from . import diffs, figures, matches, prose
from .text import clip, code, number, percent, visible
from .work import Similar, Work

__all__ = ["Similar", "Work", "review", "side_by_side", "summary"]

FOLDER = Path(__file__).parent


@functools.cache
def templates() -> Any:
    jinja = find_module("jinja2")
    environment = jinja.Environment(loader=jinja.FileSystemLoader(FOLDER), autoescape=True, auto_reload=False,
                                    undefined=jinja.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {each.__name__: each for each in (clip, code, number, percent, quote, visible)}
    return environment


def render(template: str, title: str, **values: object) -> bytes:
    body = templates().get_template(template).render(values)
    return document(title, body, (FOLDER / "class.css").read_text())


def summary(rubric: Rubric, works: Sequence[Work]) -> bytes:
    scores = [work.score for work in works if work.score is not None]
    totals = [work.total for work in works if work.total is not None]
    suspects = sorted((work for work in works if work.leads), key=lambda work: -work.ranked_leads[0].strength)
    return render("summary.html", f"Lab {rubric.lab}: the class", rubric=rubric, works=works,
                  counts=Counter(work.status for work in works), histogram=figures.histogram(scores),
                  scores=figures.spread(scores), totals=figures.spread(totals),
                  unbuilt=sum(work.has_build_error for work in works),
                  tallies=figures.tallies(rubric, works), flags=figures.flags_by_kind(works),
                  suspects=suspects)


def review(rubric: Rubric, work: Work, before: Work | None, after: Work | None) -> bytes:
    """`before` and `after` are the neighbours that the page links to."""
    lost = [test for test in rubric.tests if work.verdicts.get(test.name, "ok") != "ok"]
    return render("review.html", f"Lab {rubric.lab}: {work.title}", rubric=rubric, work=work, before=before,
                  after=after, lost=lost, files=diffs.read_diff(work.diff), diffs=diffs, prose=prose,
                  documents=[prose.read_document(*each) for each in sorted(work.prose.items())])


def side_by_side(titles: Sequence[str], lead: Lead, sides: Sequence[list[Line]]) -> bytes:
    """`sides` are the lead's `ours` and `theirs`, with any names masked."""
    rows, is_cut = matches.rows(lead, sides)
    return render("similar.html", " and ".join(titles), titles=titles, lead=lead, rows=rows, is_cut=is_cut)
