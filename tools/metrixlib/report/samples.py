"""Makes each run count once, however many files hold a copy of it.

Every result has a sample name, which its copies share. A log's names come from the text of the whole run,
which includes the time at which it began, and our CSV carries them in a column. Rows without that column are
recognised by their figures. That can take two runs with the same figures for one, which errs on the safe
side: it never makes a difference look surer than it is.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from ..measuring.results import Recording, Result, Run, name_samples


def subject(result: Result) -> Hashable:
    """What was measured."""
    return result.test, result.series, result.x, result.metric, result.unit


def divide(rows: Iterable[tuple[str, Result]]) -> Iterator[Recording]:
    """Sorts a table's rows, each with its place, into runs. One begins where the first row comes again."""
    runs: dict[Hashable, list[Recording]] = defaultdict(list)
    for where, row in rows:
        own = runs[row.run, row.sample.partition("-")[0]]
        if not own or subject(own[-1].results[0]) == subject(row) != subject(own[-1].results[-1]):
            own.append(Recording(where, []))
        own[-1].results.append(row)
    return (run for own in runs.values() for run in own)


def name_by_figures(runs: Sequence[Recording]) -> None:
    """Names the rows that have no names. If they repeat another run's rows in order, they take its names."""
    codes: dict[Hashable, int] = {}

    def spell(run: Recording) -> str:
        """A word for each row, so that finding one run inside another is a search for a substring."""
        return "".join(f"<{codes.setdefault((subject(row), row.value), len(codes))}>" for row in run.results)

    known: dict[Run, dict[str, list[Result]]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: (not run.results[0].sample, len(run.results))):
        text, others = spell(run), known[run.results[0].run]
        if not run.results[0].sample:
            rows = [replace(row, sample=name) for row, name in zip(run.results, borrow_names(text, others))]
            run.results = name_samples(rows, repr(run.results))
        others.setdefault(text, run.results)


def borrow_names(text: str, others: dict[str, list[Result]]) -> list[str]:
    names = [""] * text.count("<")
    for other, rows in others.items():
        if text in other:
            return [row.sample for row in rows[other.count("<", 0, other.index(text)):]]
        if other in text:
            start = text.count("<", 0, text.index(other))
            names[start:start + len(rows)] = [row.sample for row in rows]
    return names


def without_copies(runs: Iterable[Recording]) -> tuple[list[Recording], list[str]]:
    """The runs, less every result that came before; and what to tell the user about those."""
    seen: dict[Hashable, tuple[str, Result]] = {}
    kept, repeats, notes = [], [], []
    for run in runs:
        new, copies = [], []
        for row in run.results:
            if (key := (row.run, row.sample, subject(row))) in seen:
                copies.append((*seen[key], row))
            else:
                seen[key] = run.where, row
                new.append(row)
        kept += [Recording(run.where, new)] if new else []
        repeats += [f"{run.where} repeats {where}" for where, _, _ in copies[:1]]
        notes += [f"{run.where}: this copy of the run at {where} has {copy.value} for {copy.series} "
                  f"{copy.metric}, where that has {first.value}; it is the first that counts"
                  for where, first, copy in copies if first.value != copy.value][:1]
    if repeats:
        more = f", and {len(repeats) - 1} more runs are repeats too" if len(repeats) > 1 else ""
        notes.append(f"{repeats[0]}{more}; a run counts once")
    return kept, notes


def independent(first: Sequence[Result], second: Sequence[Result]) -> tuple[list[list[Result]], int]:
    """Each side without the samples that both have, unless it has no others; and how many they share."""
    figures = [{(row.sample, row.metric, row.value) for row in side if row.value is not None}
               for side in (first, second)]
    shared = figures[0] & figures[1]
    return [[row for row in side if own == shared or (row.sample, row.metric, row.value) not in shared]
            for side, own in zip((first, second), figures)], len(shared)
