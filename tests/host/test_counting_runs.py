"""A run counts once, what cannot be read is named, and no report replaces what it should not."""

import csv
import re
import zlib
from pathlib import Path

import pytest

from metrixlib.host import MetrixError
from metrixlib.images import fat
from metrixlib.main import make_parser
from metrixlib.measuring.results import csv_text
from metrixlib.report.reading import count_once, read_sources

PROFILE = "kprof 1\nmode sampled\nunit samples\nrate 1024\nnode 0 1 0 0 [user]\nnode 1 9 0 c0100000 f\nend\n"


def run(time, began=None, version=1, alone=False):
    """Without `began`, a run as Metrix 0.1 printed it."""
    bodies = ["begin|suite=lab1|stage=1|machine=i486" + (f"|began={began}" if began else ""),
              *([] if alone else ["result|warm|path|||components||3|"]),
              f"result|warm|path|||time|us|{time}|", "end"]
    lines = [f"@metrix{version}|{serial}|{body}" for serial, body in enumerate(bodies)]
    return [f"{line}|{zlib.crc32(line.encode()):08x}\r\n" for line in lines]


def log(*times, **options):
    return "".join(line for time in times for line in run(time, **options))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*texts):
    paths = [Path(name) for name in "abcde"[:len(texts)]]
    for path, text in zip(paths, texts):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


def read(*texts):
    return count_once(read_sources(write(*texts)))


def times(*texts):
    return sorted(int(row.value) for row in read(*texts).results if row.metric == "time")


def as_csv(text):
    return csv_text(read(text).results)


def as_old_csv(text):
    return re.sub(r",[^,]*\r\n", "\r\n", as_csv(text))


def command(*words):
    arguments = make_parser(words[0]).parse_args(words)
    return arguments.main(arguments)


FORMS = [str, as_csv, as_old_csv]


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_overlapping_copies_count_once(first, second, alone, capsys):
    monday, tuesday = first(log(10, 11, alone=alone)), second(log(10, 11, 12, alone=alone))
    assert times(monday, tuesday) == times(tuesday, monday, monday) == times(monday + tuesday) == [10, 11, 12]
    assert "a run counts once" in capsys.readouterr().err


@pytest.mark.parametrize("form", [str, as_csv])
def test_separate_runs_with_the_same_figures_all_count(form):
    three = form("".join(log(10, began=began) for began in (1, 2, 3)))
    assert times(three) == times(three, three) == [10, 10, 10]


def test_rows_that_were_pasted_again_and_sorted_count_once():
    heading, *rows = as_csv(log(10, 11, 12)).splitlines(keepends=True)
    assert times(heading + "".join(sorted(rows * 2, key=lambda row: row.split(",")[10]))) == [10, 11, 12]


def test_a_column_of_the_users_own_called_sample_names_nothing():
    assert times(re.sub(r"r\w+-\d+", "1", as_csv(log(10, 11, 12)))) == [10, 11, 12]


@pytest.mark.parametrize("a, b, verdict, note", [
    (log(100) * 3, log(101) * 3, "+1.00% (untested)", "counts once"),
    (log(99, 100, 101), log(99, 100, 101), "no difference proven", "they are the same runs"),
    (log(99, 100, 101), log(99, 100, 101, 109, 110, 111), "+10.00% ± 2.27%", "count for A only"),
    (log(90, 91, 92, 99), log(90, 91, 92, 110), "+11.11% (untested)", "count for neither"),
], ids=["repeated", "both sides", "grown", "forked"])
def test_compare_proves_nothing_with_copies(a, b, verdict, note, capsys):
    write(a, b)
    assert command("compare", "a", "b") == 0
    printed, said = capsys.readouterr()
    assert verdict in printed and note in said


def garbled(lines):
    return [line.replace("@metrix", "@netrix") for line in lines]


A, B = run(20), run(30)
DAMAGE = {
    "cut": (A[:2], "a:6: the results are cut short.*lines 5 to 6"),
    "cut in a line": ([A[0], A[1][:25]], "a:6: the line is damaged"),
    "cut in the prefix": (["@met\r\n"], "a:5: the line is damaged"),
    "headless": (A[2:], "a:5: result line 0 is missing.*lines 5 to 6"),
    "every prefix garbled": (garbled(A), "a:5: the line is damaged.*lines 5 to 8"),
    "two damaged runs": (A[1:] + garbled(B), "(?s)a:5: .*a:8: "),
    "later format": (run(20, version=2), "a:5: this is format 2"),
    "interleaved": ([line for pair in zip(A, B) for line in pair], "(?s)a:5: .*a:8: .*a:12: "),
    "interleaved in step": (A[:2] + B[:2] + A[2:] + B[2:], "a:7: this run's lines may be mixed"),
    "row without headings": (["1,lab1,1,i486,,,warm,path,,,time,us,20,\r\n"], "a:5: this row is damaged"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_part_is_named_and_costs_no_other_run(damage, capsys):
    lines, complaint = DAMAGE[damage]
    found = read("".join([*run(10), *lines, *run(11)]))
    assert [row.value for row in found.results if row.metric == "time"] == [10, 11] and found.losses
    assert re.search(complaint, capsys.readouterr().err)


@pytest.mark.parametrize("start, wreck", [(b"\n\n", b"\xfe\x9a" * 40), (b"\n\n", bytes(512)),
                                          (fat.RESULTS_HEADING, b"XXXX")], ids=["noise", "zeros", "text"])
def test_a_run_of_which_nothing_is_left_is_named(start, wreck, capsys):
    assert times(start + wreck + b"\r\n" + fat.BLANK_LINE + log(10).encode()) == [10]
    assert "a:3: no result can be read" in capsys.readouterr().err


def test_encodings_may_be_mixed():
    assert times(log(10).encode("utf-16") + log(11).encode()) == [10, 11]


def test_a_row_that_has_lost_its_start_is_named(capsys):
    assert times(re.sub("1,lab1.*time,us,11", "ime,us,11", as_old_csv(log(10, 11)))) == [10]
    assert "a:5: this row is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["results --page p.html", "report --page p.html", "compare"])
def test_every_reader_names_what_it_leaves_out(words, capsys):
    write(log(10, 10) + A[0], log(10, 11))
    assert command(*words.split(), "a", "b") == 1
    assert re.search(r"(?s)a:9: .*a:5 repeats a:1", capsys.readouterr().err)


def test_a_file_without_results_is_named_among_others(capsys):
    assert read(log(10), "# halt\n").losses and "b: there are no results" in capsys.readouterr().err


def test_profile_names_the_profiles_that_it_does_not_read(capsys):
    write(PROFILE * 2 + PROFILE.replace("kprof", "kpr?f"))
    assert command("profile", "flat", "a") == 0
    assert re.search(r"a:1: an earlier profile.*\n.*a:16: a profile that has lost", capsys.readouterr().err)


@pytest.mark.parametrize("line", [
    "report a --page {}", "report a --page p.html --csv {}", "compare a a --page {}", "results a --page {}",
    "profile flame b -o {}", "profile gmon b -o {}", "bench --output {}"])
@pytest.mark.parametrize("victim", ["a", "b", "c", "link"])
def test_an_output_replaces_neither_an_input_nor_a_strangers_file(line, victim):
    files = write(log(10), PROFILE, "<!DOCTYPE html><title>My thesis</title>")
    Path("link").hardlink_to("a")
    before = [file.read_bytes() for file in files]
    with pytest.raises(MetrixError, match=f"^{victim} "):
        command(*line.format(victim).split())
    assert [file.read_bytes() for file in files] == before


def test_earlier_measurements_are_kept_unless_the_new_table_has_them():
    Path("results.csv.new").write_text("mine")
    for text in (log(10), log(10, 11), log(12)):
        write(text)
        assert command("results", "a", "--page", "p.html") == 0
    assert sorted(path.name for path in Path().iterdir()) == [
        "a", "p.html", "results.csv", "results.csv.new", "results.csv.~1~"]
    with open("results.csv.~1~") as earlier:
        assert [row["value"] for row in csv.DictReader(earlier)] == ["3", "10", "3", "11"]
