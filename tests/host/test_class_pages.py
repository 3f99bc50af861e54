"""The pages of a class's grades: their figures are right, their links lead somewhere, and text stays text."""

import difflib
import random
import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from metrixlib import labs
from metrixlib.grading import rubric
from metrixlib.host import TOP
from metrixlib.instructor import pages
from metrixlib.instructor.changes import Changes, Starters, pack
from metrixlib.instructor.pages import Similar, Work, diffs, matches, prose
from metrixlib.instructor.similarity import Lead, Run, find_leads
from metrixlib.instructor.starters import reference_solution

RUBRIC = rubric.Rubric(2, Path(), 1, "The name cache", [], [], [], [], [
    rubric.Test("hits", 60, "a name is found again"),
    rubric.Test("stale", 30, "a name is gone after unlink"),
    rubric.Test("easy", 10, "it boots"),
    rubric.Test("secret", 5, "a race is won", private=True),
    rubric.Test("leaks", 10, "nothing is left behind", deducts=True),
], [rubric.Question("design", 8, "What is the key?", "2 for the key")])
HOSTILE = "</title></pre></td><script>alert(1)</script><img src=//x onerror=y>\"'&amp;{{7*7}}"


class Page(HTMLParser):
    def __init__(self, data):
        super().__init__()
        self.tags, self.links, self.ids, self.rows, self.pieces = set(), [], set(), [], []
        self.in_cell = False
        self.feed(re.sub(r"(?s)<style>.*?</style>", "", data.decode(), count=1))
        self.text = " ".join("".join(self.pieces).split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag):
        self.in_cell &= tag != "table"

    def handle_data(self, data):
        self.pieces.append(data)
        if self.in_cell and self.rows[-1]:
            self.rows[-1][-1] += data


def work(title="Ann", score=100, **fields):
    return replace(Work(title, title, score, None, [], {}, {}, "", {}, "", []), **fields)


def summary(*works):
    return Page(pages.summary(RUBRIC, works))


def review(**fields):
    return Page(pages.review(RUBRIC, work(**fields), None, None))


def page_of(lead):
    return Page(pages.side_by_side([lead.other] * 2, lead, [lead.ours, lead.theirs]))


def side_by_side(ours, theirs, runs=(), title="Ann", file="a.c"):
    """Each side is a list of lines, each with the places of its statement's tokens."""
    sides = [Changes(0, (), (), b"", b"", pack([(file, at, *line) for at, line in enumerate(side, 1)]))
             for side in (ours, theirs)]
    return page_of(Lead(title, 0.75, 0.6, 0, sides, runs))


def new_file(name, lines):
    return "\n".join(difflib.unified_diff([], lines, "/dev/null", f"b/{name}", lineterm="")) + "\n"


def test_the_spread_leaves_out_work_without_a_score():
    page = summary(*(work(score=score) for score in (0, 9.9, 10, 70, 99.9, 100)), work(score=None),
                   work(score=None, flags=["missing"]), work(score=100, total=117.5))
    assert "7 graded 1 missing 1 not graded" in page.text
    assert "2 0– 1 10– 0 20– 0 30– 0 40– 0 50– 0 60– 1 70– 0 80– 1 90– 2 100" in page.text
    assert list(zip(*page.rows[:8])) == [
        ("", "Count", "Lowest", "Lower quartile", "Median", "Upper quartile", "Highest", "Mean"),
        ("Score", "7", "0", "9.95", "70", "99.95", "100", "55.7"), ("Total", "1", *["117.5"] * 6)]


def test_a_score_that_is_out_of_range_is_still_in_the_histogram():
    assert re.search("1 0– .* 1 100", summary(work(score=-5), work(score=115)).text)


def test_a_class_in_which_nobody_is_graded():
    for page in summary(), summary(work(score=None, flags=["not graded: it is not a zip"])):
        assert "Nobody has been graded" in page.text and "No test has run" in page.text


def test_failing_is_told_from_not_running_and_not_building():
    names = [test.name for test in RUBRIC.tests]
    page = summary(*(work(verdicts=dict(zip(names, verdicts))) for verdicts in [
        ["wrong", "not run", "ok", "not graded", "ok"], ["ok", "panic", "ok", "partly", "wrong"],
        ["ok", "wrong", "ok", "out of time", "ok"], ["build error"] * 5]))
    assert [row for row in page.rows if len(row) == 5][1:] == [
        ["stale a name is gone after unlink", "30", "2 1 panic", "1", "0"],
        ["secret private a race is won", "5", "1 1 partly", "2", "0"],
        ["hits a name is found again", "60", "1", "0", "2"],
        ["leaks deduction nothing is left behind", "−10", "1", "0", "2"]]
    assert "1 submission with a build error" in page.text


def test_flags_are_grouped_by_kind():
    page = summary(work("Ann", flags=["panic, hang", "same files as Bo, Cy", "left out a, b.c, for its name",
                                      "left out x:y.c, for its name"]),
                   work("Bo", flags=["panic", "same files as Ann, Cy", "late: 2 days, 20%"]))
    assert re.findall(r"(hang|late|left out|panic|same files) \((\d+)\)", page.text) == [
        ("hang", "1"), ("late", "1"), ("left out", "1"), ("panic", "2"), ("same files", "2")]
    assert ["Bo", "2 days, 20%"] in page.rows and ["Ann", "Bo, Cy"] in page.rows
    assert ["Ann", "100", "–", "panic, hang, same files, left out"] in page.rows


def test_the_strongest_lead_comes_first():
    page = summary(work("Ann", leads=[Similar("Cy", 0.6, "a")]),
                   work("Bo", leads=[Similar("Ann", 0.5, "b"), Similar("the reference", 0.9, "c")]))
    assert [link for link in page.links if len(link) == 1] == ["c", "b", "a"]
    assert ["Bo", "90% the reference 50% Ann"] in page.rows and "changes no score" in page.text


def test_a_padded_copy_ranks_by_the_share_that_it_took():
    page = summary(work("Ann", leads=[Similar("Cy", 0.7, "a", 0.7)]),
                   work("Bo", leads=[Similar("Cy", 0.3, "b", 0.95)]))
    assert [row for row in page.rows if len(row) == 2] == [["Bo", "30% Cy (95% of theirs)"],
                                                           ["Ann", "70% Cy"]]


def test_a_summary_grows_in_step_with_a_class_of_identical_files():
    def size(count):
        flags, leads = ["same files as " + "someone, " * count], [Similar("Bo", 1, "a")] * count
        return len(pages.summary(RUBRIC, [work(flags=flags, leads=leads)] * count))
    assert size(500) < 11 * size(50)


def test_every_link_leads_to_a_page_and_shows_only_the_title():
    stems = ["zoë", "李明", "ليلى", "a b#c?d%41", "javascript:x"]
    works = [work(f"Student {number}", page=stem, flags=["panic"], diff=new_file("a.c", ["x"]),
                  leads=[Similar("Student 9", 1, f"similar/{stem}.html")])
             for number, stem in enumerate(stems)]
    site = {"summary.html": summary(*works)}
    for before, each, after in zip([None, *works], works, [*works[1:], None]):
        site[f"review/{each.page}.html"] = Page(pages.review(RUBRIC, each, before, after))
        site[each.leads[0].file] = side_by_side([], [])
    reached = set()
    for name, page in site.items():
        assert not any(stem in page.text for stem in stems)
        for link in map(urlsplit, page.links):
            path = Path("/", name).parent / unquote(link.path) if link.path else Path("/", name)
            reached.add(target := str(path.resolve())[1:])
            assert not link.scheme and link.fragment in {"", *site[target].ids}
    assert reached == site.keys()
    assert "Previous: Student 0 Next: Student 2" in site["review/李明.html"].text


def test_hostile_text_stays_text():
    def both(text):
        answers = f"# {text}\n\n{text}\n\n|{text}|\n|-|\n|{text}|\n\n```\n{text}\n```\n".encode()
        hostile = work(text, flags=[text, f"late: {text}"], report=text, verdicts={"hits": text},
                       prose={f"{text}.md": answers, "a.csv": text.encode()}, diff=new_file(text, [text]),
                       leads=[Similar(text, 1, text)], diff_notes=[text])
        lines = [(text, [0]), (text, [1])]
        return (summary(hostile), Page(pages.review(RUBRIC, hostile, hostile, hostile)),
                side_by_side(lines, lines, [Run(range(1), range(1))], text, text))
    for page, harmless in zip(both(HOSTILE), both("harmless")):
        assert page.tags == harmless.tags
        assert page.text.count(HOSTILE) == harmless.text.count("harmless") > 5


def test_code_cannot_hide_behind_control_characters():
    page = review(title="caf\udce9", page="a", diff=new_file("a.c", ["/* \u202e */ x\0\x1b\f\ry"]))
    assert ["", "1", r"/* \u202e */ x\x00\x1b\x0c\ry"] in page.rows


def test_a_review_has_the_score_the_failures_and_the_scheme():
    page = review(score=62.5, total=0, verdicts={"hits": "ok", "stale": "partly", "leaks": "wrong"},
                  tests={"hits": 60, "stale": 12.5, "leaks": -10}, report="Score: 62.5/100")
    assert [row[1:] for row in page.rows] == [["partly", "12.5/30"], ["wrong", "-10"]]
    for text in "score 62.5/100 total 0", "design (8) What is the key? 2 for the key", "Score: 62.5/100":
        assert text in page.text


@pytest.mark.parametrize("seed", range(5))
def test_the_lines_of_gits_diff_have_their_files_numbers(tmp_path, seed):
    chance = random.Random(seed)
    lines = ["-- a/x.c", "++ b/x.c", "@@ -1 +1 @@", "\\", "", "\f", *map(str, range(9))]
    old = {name: chance.choices(lines, k=60) + ["end"] for name in ("gone.c", "one two.c", "z.c")}
    new = {name: [each if chance.random() < 0.9 else chance.choice(lines) for each in old[name][seed:]]
           for name in ("one two.c", "z.c")} | {"new.c": ["one line"]}
    for side, files in ("a", old), ("b", new):
        (tmp_path / side).mkdir()
        for name, text in files.items():
            (tmp_path / side / name).write_text("\n".join(text))

    def git_diff(option):
        return subprocess.run(["git", "diff", "--no-index", "--no-prefix", "--no-renames", option, "a", "b"],
                              cwd=tmp_path, capture_output=True, text=True).stdout.split("\n")[:-1]
    files = diffs.read_diff("\n".join(git_diff("-U2")))
    assert [(file.name, file.remark) for file in files] == [
        ("gone.c", "deleted"), ("new.c", "new"), ("one two.c", ""), ("z.c", "")]
    for file, counts in zip(files, git_diff("--numstat")):
        assert [str(file.added), str(file.removed)] == counts.split()[:2]
        for row in file.rows:
            assert not row.old or old[file.name][row.old - 1] == row.text
            assert not row.new or new[file.name][row.new - 1] == row.text


def test_a_huge_file_is_cut_short_and_hides_no_other():
    page = review(diff=new_file("a.c", ["x" * 1000] + ["x"] * 2499) + new_file("b.c", ["small"]),
                  prose={"answers.md": "Zoë wrote\n".encode() + "é".encode() * prose.MOST_BYTES})
    for text in "cut short", "501 more lines not shown", "[500 more characters]", "at most 100,000 bytes":
        assert text in page.text
    assert ["", "1", "small"] in page.rows and "Zoë wrote" in page.text
    many = diffs.read_diff(new_file("a.c", ["x"] * 1000) * 10)
    assert sum(len(file.rows) for file in many) == diffs.MOST_LINES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_prose_is_the_same_however_it_was_saved(encoding):
    text = "## Design\n\nA hit took 3 µs: *p is <fast>, déjà vu.\n\n| | Mine |\n|---|--:|\n| hits | 9 |\n"
    saved = review(prose={"answers.md": text.replace("\n", "\r\n").encode(encoding)})
    assert saved.pieces == review(prose={"answers.md": text.encode()}).pieces
    assert "3 µs: *p is <fast>, déjà vu." in saved.text and saved.rows == [["", "Mine"], ["hits", "9"]]


def test_matches_are_level_though_moved_and_laid_out_afresh():
    ours = [("f(a);", [0]), ("mine;", [1]), ("if (a && b)", [2, 3]), ("a++;", [4]), ("b++;", [5])]
    theirs = [("if (x", [0, 1]), ("&& y)", [0, 1]), ("x++; y++;", [2, 3]), ("theirs;", [4]), ("g(x);", [5])]
    page = side_by_side(ours, theirs, [Run(range(0, 1), range(5, 6)), Run(range(2, 6), range(0, 4))])
    assert [row for row in page.rows if len(row) == 4] == [
        ["1", "f(a);", "5", "g(x);"], ["2", "mine;", "", ""], ["3", "if (a && b)", "1", "if (x"],
        ["", "", "2", "&& y)"], ["4", "a++;", "3", "x++; y++;"], ["5", "b++;", "", ""],
        ["", "", "4", "theirs;"]]
    assert "75% of the code added on the left" in page.text and "cut short" not in page.text


def test_a_renamed_copy_of_the_reference_is_level_with_it():
    starters = Starters(2)
    files = reference_solution(starters.tree, starters.lab)
    copy = starters.changes({name: data.replace(b"namecache_inv", b"zz") for name, data in files.items()})
    lead = find_leads(starters, {"Ann": copy}, {})["Ann"][0]
    rows = [row for row in page_of(lead).rows if len(row) == 4]
    assert len(rows) > 100 and sum(row[1] != row[3] for row in rows) > 5
    for number, text, their_number, their_text in rows:
        assert (number, text.replace("zz", "namecache_inv")) == (their_number, their_text)


def test_a_huge_pair_is_cut_short():
    page = side_by_side([("x;", [at]) for at in range(matches.MOST_ROWS + 1)], [])
    assert sum("x;" in row for row in page.rows) == matches.MOST_ROWS and "cut short" in page.text


@pytest.mark.parametrize("lab", labs.on_offer(), ids=lambda lab: f"lab{lab.number}")
def test_every_lab_has_five_oral_questions_with_answers(lab):
    notes = (TOP / lab.folder / "instructor/notes.md").read_text()
    section = notes.partition("\n## Oral questions\n")[2].partition("\n## ")[0]
    assert len(re.findall(r"(?m)^\| \S.* \| \S.* \|$", section.partition("|---|---|")[2])) == 5
