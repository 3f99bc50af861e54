"""grade-class with a due date, teams, blind marking, and students who copy."""

import re
from urllib.parse import unquote

import pytest

import made_up_kernels
from class_support import (ANN, ANSWERS, PEOPLE, QUESTIONS, RAM, SOURCE, WEI, ZOE,  # noqa: F401
                           course_fixture, lab_zip, work, zipped)
from made_up_services import canvas_gradebook, classroom_grades, csv_rows, moodle_worksheet
from metrixlib.host import MetrixError
from metrixlib.instructor.blind import Mask
from metrixlib.instructor.roster import Student
from metrixlib.source.repository import write_files

DUE = "--due=2027-03-05 23:59 Europe/Rome"
SUBMITTED = "Last modified (submission)"
ON_MOODLE = {f"{each.on_moodle()}/lab-1.zip": lab_zip(80, answers=each.login) for each in PEOPLE}


def grades(course, service):
    titles, *rows = csv_rows(course.grades / f"{service}-import.csv")
    if service == "moodle":
        return [row[titles.index("Grade")] for row in rows]
    return [next((row[-1] for row in rows if row[1] == str(each.number)), "") for each in PEOPLE]


@pytest.mark.parametrize("submitted, penalty, extension, total, flag", [
    ("2027-03-05 23:59:59", "10%/day", "", 84, ""),
    ("2027-03-06 00:00", "10%/day", "", 72, "late: by 1 min, which costs 10%"),
    ("2027-03-05T23:00Z", "10% per day", "", 72, "late: by 1 min, which costs 10%"),
    ("2027-03-06 23:59", "10%/day", "", 72, "late: by 1 d, which costs 10%"),
    ("2027-03-07 02:30", "10%/day", "", 60, "late: by 1 d 2 h 31 min, which costs 20%"),
    ("2027-03-29 23:59", "1%/day", "", 55.2,
     "late: by 24 d, which costs 24%"),  # the clocks have gone forward
    ("2027-04-07 02:30", "10%/day", "", 0, "late: by 32 d 2 h 31 min, which costs 100%"),
    ("2027-03-07 02:30", "25%", "", 54, "late: by 1 d 2 h 31 min, which costs 25%"),
    ("2027-03-06 02:30", "0,5%/hour", "", 82.2, "late: by 2 h 31 min, which costs 1.5%"),
    ("2027-03-07 02:30", "none", "", 84, "late: by 1 d 2 h 31 min"),
    ("2027-03-07 02:30", "10%/day", "2", 84, ""), ("2027-03-07 22:30", "10%/day", "2027-03-07", 84, ""),
    ("2027-03-07 02:30", "10%/day", "24 hours", 72, "late: by 2 h 31 min, which costs 10%")])
def test_the_penalty_is_for_each_period_begun_after_ones_own_due_date(course, submitted, penalty, extension,
                                                                      total, flag):
    course.hand_in("ann.zip", 80)
    row = course.run(DUE, f"--late-penalty={penalty}",
                     "--times", course.sheet("times.csv", [["id", "submitted"], ["ann", submitted]]),
                     "--extensions", course.sheet("more.csv", [["id", "extension"], ["ann", extension]]),
                     "--marks", course.mark(course.top / "marks.csv", ("ann", 1, "")))["ann"]
    assert (row["score"], float(row["total"]), row["flags"]) == ("80", total, flag)
    assert flag in course.read("feedback/ann.txt")


def test_moodles_worksheet_has_the_times_and_the_extensions(course):
    late = {SUBMITTED: "Sunday, 7 March 2027, 1:05 PM",
            "Status": "Submitted for grading - 1 day 13 hours late"}
    granted = {"Status": "Submitted for grading - Extension granted until: Monday, 8 March 2027, 12:00 AM"}
    cells = {WEI: late, ZOE: late | granted, RAM: late | {"Due date": "Saturday, 6 March 2027, 11:59 PM"}}
    course.download(ON_MOODLE, moodle_worksheet(PEOPLE, cells, Due_date="Friday, 5 March 2027, 11:59 PM"))
    rows = course.run(DUE, "--late-penalty=10%/day")
    assert grades(course, "moodle") == ["80", "60", "80", "70"]

    # The policy holds without being given again, and a penalty can be waived.
    course.options = []
    course.save_rows([row | {"late penalty": 0} if id == "Participant 4404" else row for id,
                      row in rows.items()])
    assert "typed over: late penalty was 10" in course.run()["Participant 4404"]["flags"]
    assert grades(course, "moodle") == ["80", "60", "80", "80"]
    assert "late penalty" not in course.run("--due=none")["Participant 4402"]
    assert grades(course, "moodle") == ["80"] * 4


def test_a_late_file_from_canvas_waits_for_its_time_unless_that_cannot_matter(course):
    course.download({each.on_canvas(late=each != ANN): lab_zip(80, answers=each.login)
                     for each in PEOPLE[:3]},
                    canvas_gradebook(PEOPLE))
    course.run(DUE, "--late-penalty=20%", "--extensions",
               course.sheet("a.csv", [["id", "days"], ["wwang", 1]]))
    assert grades(course, "canvas") == ["80", "", "60", ""]
    rows = course.run("--late-penalty=20%/day")
    assert grades(course, "canvas") == ["80", "", "",
                                        ""] and "does not say by how much" in rows["4403"]["flags"]
    report = [["Student Name", "Assignment Name", "Submitted Date"],
              [ANN.name, "Lab 10", "2027-05-06T12:00:00Z"],
              [WEI.name, "Lab 1", "2027-03-06T12:00:00Z"], [ZOE.name, "Lab 1", "2027-03-07T12:00:00Z"]]
    course.run("--times", course.sheet("b.csv", report))
    assert grades(course, "canvas") == ["80", "80", "40", ""]


def test_times_from_classroom_blackboard_and_the_files(course):
    def penalties(*options):
        return [row["late penalty"] for row in course.run(DUE, "--late-penalty=10%/day", *options).values()]
    files = {f"week-4-{each.login}.zip": lab_zip(1) for each in PEOPLE[:3]}
    times = {ANN: "2027-03-05 22:59:59 UTC", WEI: "2027-03-05 23:00:00 UTC"}
    course.download(files, classroom_grades(PEOPLE[:3], times),
                    times={"week-4-alee.zip": (2027, 3, 1, 0, 0, 0)})
    assert penalties() == ["0", "10", ""]
    assert penalties("--times=files") == ["0", "100", "100"]
    course.download({"Lab 1_alee_attempt_2027-03-07-09-00-00_a.zip": lab_zip(1)}, [["id"], ["alee"]])
    assert penalties("--times=none") == ["20"]


@pytest.mark.parametrize("options, sheet, complaint", [
    (["--late-penalty=10%"], [], "--late-penalty needs --due"), ([DUE], [], "nothing says when"),
    ([DUE, "--late-penalty=10"], [], "give 10%/day"), (["--due=5/3/2027"], [], "--due: .*may come first"),
    ([DUE, "--extensions"], [["id", "days"], ["bob", 1]], "csv:2: bob is no one"),
    ([DUE, "--extensions"], [["id", "weeks"], ["ann", 1]], "no column called due or days"),
    ([DUE, "--extensions"], [["id", "due"], ["ann", "2026-03-06"]], "csv:2: .*ends before the lab is due"),
    ([DUE, "--extensions"], [["id", "due"], ["ann", 46453]], "is it a date"),
    ([DUE, "--extensions"], [["id", "due", "days"], ["ann", "2027-03-09", 1]], "not both"),
    ([DUE, "--times"], [["id", "submitted"], ["ann", "2027-03-05"]], "csv:2: .*lacks the time of day"),
    (["--teams"], [["id", "team"], ["ann", "A"], ["ann", "B"]], "csv:3: ann has another row"),
    (["--teams"], [["id", "team"], ["", "A"]], "csv:2: this row names no student"),
    (["--teams=gone.csv"], [], "gone.csv: No such file")])
def test_a_mistake_in_the_policy_stops_the_run_before_any_grading(course, options, sheet, complaint):
    course.enrol("id\nann\n")
    course.hand_in("ann.zip", 1)
    with pytest.raises(MetrixError, match=complaint):
        course.run(*options, *[course.sheet("a.csv", sheet)] * bool(sheet))
    assert not course.grades.exists()


TEAMS = {ANN: "Team 7", WEI: "Team 7", ZOE: "4401", RAM: "4401"}


@pytest.mark.parametrize("files, sheet, needs_teams", [
    (["Team 7_4403_assignsubmission_file/a.zip", "4401_4401_assignsubmission_file/a.zip"],
     moodle_worksheet(PEOPLE, {each: {"Group": name} for each, name in TEAMS.items()}), False),
    ([WEI.on_canvas(team="Team_7"), ZOE.on_canvas()], canvas_gradebook(PEOPLE), True),
    (["week-4-team-7/a.zip", "week-4-rsharma/a.zip"], classroom_grades(PEOPLE, {}, TEAMS), False),
    (["alee-wwang.zip", "rsharma.zip"], None, True)], ids=["moodle", "canvas", "classroom", "by hand"])
def test_a_team_hands_in_once_and_is_marked_once(course, files, sheet, needs_teams):
    course.download(dict(zip(files, [lab_zip(80), lab_zip(50)])), sheet)
    teams = course.sheet("teams.csv",
                         [["login_id", "group_name"], *((each.login, TEAMS[each]) for each in PEOPLE)])
    rows = course.run(*["--teams", teams] * needs_teams).values()
    assert [(row["team"], row["score"], row["flags"], row["feedback"]) for row in rows] == [
        *[("Team 7", "80", "", "feedback/team-7.txt")] * 2,
        *[("team 4401", "50", "", "feedback/team-4401.txt")] * 2]
    titles, first, second = csv_rows(course.grades / "marks.csv")
    course.sheet("in-grades/marks.csv", [titles, first + [1] * len(QUESTIONS), ["zmuller", "", 2, 2, 2, 2]])
    course.save_rows([row | {"total": 70} if number == 1 else row for number,
                      row in enumerate(course.run().values())])
    assert [row["total"] for row in course.run().values()] == ["84", "70", "58", "58"]
    assert len(course.feedback_zip()) == 2 and not (course.grades / "edited").exists()


def test_moodles_own_ways_with_teams_and_overrides(course):
    alone = {"Group": "Not a member of any group, so unable to make submissions."}
    cells = {ANN: {"Due date": ""}, ZOE: alone, RAM: alone}
    course.download({"Ramp;D kernel_2_assignsubmission_file/a.zip": lab_zip(80)},
                    moodle_worksheet(PEOPLE, cells, Group="R&D_kernel", Due_date="1 March 2027, 9:00 AM"))
    rows = course.run("--due=2027-03-01", "--late-penalty=10%").values()
    assert [(row["team"], row["flags"]) for row in rows] == [("R&D_kernel", "")] * 2 + [("", "missing")] * 2


def test_an_override_counts_although_most_of_the_class_has_it(course):
    course.download(ON_MOODLE, moodle_worksheet(PEOPLE, {ANN: {"Due date": "4 March 2027, 11:59 PM"}},
                                                Due_date="9 March 2027, 11:59 PM"))
    for due in ("2027-03-04", "2027-03-05 00:15"):
        course.run(f"--due={due}", "--late-penalty=10%")
        assert grades(course, "moodle") == ["70", "80", "80", "80"]


def test_a_teams_newest_upload_counts_at_its_own_time(course):
    files = {f"{each.on_moodle()}/a.zip": lab_zip(score) for each, score in zip(PEOPLE, (95, 40, 60, 60))}
    late = {SUBMITTED: "6 March 2027, 9:00 AM"}
    course.download(files, moodle_worksheet(PEOPLE, {ANN: late, RAM: late}))
    course.run("--teams",
               course.sheet("a.csv", [["id", "team"], *((each.login, TEAMS[each]) for each in PEOPLE)]))
    assert grades(course, "moodle") == ["95", "95", "60", "60"]
    course.run(DUE, "--late-penalty=10%")
    assert grades(course, "moodle") == ["85", "85", "60", "60"]


def test_new_work_does_not_get_the_time_of_the_old(course):
    course.download(ON_MOODLE, moodle_worksheet(PEOPLE, {WEI: {"Status": "Submitted - 1 hour late"}}))
    assert "so Moodle says" in course.run(DUE, "--late-penalty=10%")["Participant 4402"]["flags"]
    course.download(again := ON_MOODLE | {f"{ANN.on_moodle()}/lab-1.zip": lab_zip(100)})
    for _ in range(2):
        assert course.run()["Participant 4401"]["flags"].startswith("no time")
        assert grades(course, "moodle") == ["", "80", "80", "80"]
    course.download(again, moodle_worksheet(PEOPLE, {ANN: {SUBMITTED: "9 March 2027, 9:00 AM"}}))
    for typed, grade in (("10", "90"), ("", "100"), ("5%", "95")):
        course.save_rows([row | {"late penalty": typed} if id == "Participant 4401" else row
                          for id, row in course.run().items()])
        course.run()
        assert grades(course, "moodle")[0] == grade


def test_a_tutorial_group_is_no_team_and_a_team_has_its_members_extension(course):
    course.enrol("id,group\nann,A\nbob,A\ncal,B\n")
    course.hand_in("ann.zip", 80)
    assert course.run()["bob"]["flags"] == "missing"
    course.hand_in("bob.zip", 80)
    rows = course.run("--teams", course.top / "roster.csv", DUE, "--late-penalty=10%/day",
                      "--times", course.sheet("a.csv", [["id", "submitted"], ["ann", "2027-03-08 12:00"]]),
                      "--extensions", course.sheet("b.csv", [["id", "days"], ["bob", 2]]))
    assert [row["flags"]
            for row in rows.values()] == ["late: by 12 h 1 min, which costs 10%"] * 2 + ["missing"]


def signed(person, files):
    """With the student's name in the answers, the code and a folder's name."""
    signature = f"{person.name}, {person.login}@example.edu; {person.last.upper()} {person.first}"
    files = files | {ANSWERS: f"By {signature}\n".encode(),
                     SOURCE: f"int {person.login}_count; /* {signature} */\n".encode() + files[SOURCE]}
    return zipped({f"{person.login}/{name}": data for name,
                   data in files.items()} | {f"{person.login}.7z": b""})


def lab_files(kernel):
    """What differs from the starter, which is quicker to read than a whole kernel."""
    return {name: data for name, data in kernel.items() if made_up_kernels.starter(1).get(name) != data}


def test_blind_markers_see_no_name_and_their_marks_reach_the_right_students(course, capsys):
    solution = lab_files(made_up_kernels.second(1))
    files = {each.on_canvas(f"{each.login}.zip"): signed(each, solution if each != ANN else work(80))
             for each in PEOPLE}
    course.download(files | {ANN.on_canvas(attachment=5): lab_zip(1)}, canvas_gradebook(PEOPLE))
    write_files(course.top, {f"2026/{WEI.login}.zip": signed(WEI, solution | {"kern/a.c": b"int a;"})})
    rows = course.run("--blind", "--earlier", course.top / "2026")
    assert rows["4402"]["flags"].count("similar") > 1 and "duplicate" in rows["4401"]["flags"]
    seen = [path
            for pattern in ("feedback/*", "prose/*/*", "review/*", "similar/*", "summary.html", "marks.csv")
            for path in course.grades.glob(pattern)]
    shown = "".join(f"{path.relative_to(course.grades)}\n{path.read_text()}" for path in seen)
    shown += "".join(capsys.readouterr())
    words = "|".join(word for each in PEOPLE for word in (each.first, each.last, each.login))
    assert "a work in 2026" in shown and "2026/wwang.zip" in rows["4402"]["flags"]
    assert "By [name]" in shown and "int [name]_count" in shown
    assert not re.findall(rf"(?<![a-z])(?:{words}|leeann|\(440\d\)|_440\d_)(?![a-z])", shown, re.IGNORECASE)

    alias = rows["4401"]["feedback"].removeprefix("feedback/").removesuffix(".txt")
    listed = [row[0] for row in csv_rows(course.grades / "marks.csv")[1:]]
    assert listed == sorted(listed) and alias in listed
    course.mark(course.grades / "marks.csv", (alias, 1, ""))
    assert course.run()["4401"]["total"] == "84" and grades(course, "canvas") == ["70", "", "", ""]
    assert course.feedback_zip().keys() == files.keys()


def test_blind_marking_cannot_begin_once_names_have_been_shown(course):
    course.hand_in("ann.zip", 1)
    course.run()
    with pytest.raises(MetrixError, match="already shows whose each work is"):
        course.run("--blind")


def test_a_mask_spares_the_words_of_c():
    mask = Mask([Student("12", "Page, Long", ("12", "20240115", "pl@example.edu"))])
    assert mask("long n = page + 12; /* Long Page, long_page, 20240115, PL@example.edu, Page's */ Pages") \
        == "long n = page + 12; /* [name], [name], [name], [name], [name]'s */ Pages"


@pytest.mark.parametrize("text", ["O’BRIEN", "O’Brien", "/home/zoe/metrix", "zob2", "44017", "ZOË",
                                  "obrienzoe", "zoe.obrien99@gmail.com", "Zoes-MacBook", "Zoe\u0308"])
def test_a_mask_hides_a_name_as_people_write_it(text):
    masked = Mask([Student("zob", "Zoë O'Brien", ("zob", "0044017"))])(f"({text})")
    assert "[name]" in masked and not re.search("zo|brien|440", masked, re.IGNORECASE)


def test_marks_follow_the_work_when_the_roster_comes_late_or_loses_a_student(course, capsys):
    course.download({each.on_canvas(): lab_zip(80, answers=each.login) for each in PEOPLE[:2]})
    first, second = course.run()
    course.mark(course.grades / "marks.csv", (first, 1, ""), (second, 2, ""))
    for people in (PEOPLE, PEOPLE, PEOPLE[1:]):
        rows = course.run("--roster", course.sheet("a.csv", canvas_gradebook(people)))
        assert [rows[str(each.number)]["total"] for each in people[:-2]] == ["84", "88"][-len(people) + 2:]
    assert "has marks from an earlier run, but is not in this class" in capsys.readouterr().err


def test_a_copy_is_flagged_with_its_share_and_a_page_and_keeps_its_score(course):
    given, second = made_up_kernels.starter(1), made_up_kernels.second(1)
    disguise = lab_files(made_up_kernels.disguised(second, given, "everything", 0))
    write_files(course.folder, {"ann.zip": zipped(disguise | {SOURCE: disguise[SOURCE] + b"/* worth 70 */"}),
                                "bob.zip": zipped(lab_files(made_up_kernels.reference(1))),
                                "cal.zip": lab_zip(5)})
    write_files(course.top, {"2026/old.zip": zipped(lab_files(second)), "2026/broken.zip": b"PK"})
    rows = course.run("--earlier", course.top / "2026")
    assert rows["ann"]["score"] == "70" and rows["cal"]["flags"] == ""
    assert rows["bob"]["flags"] == "similar: 100% to the reference solution, see similar/bob-1.html"
    page = re.search(r"similar: \d+% to 2026/old.zip[^;]*, see ([^;]*)", rows["ann"]["flags"])[1]
    assert "2026/old.zip" in course.read(page) and "similar" not in course.read("feedback/ann.txt")
    assert "+++ b/kern/fs/symlink.c" in course.read("prose/bob/changes.diff")
    links = [(path, unquote(link)) for path in course.grades.rglob("*.html")
             for link in re.findall(r'href="([^"#]+)', path.read_text())]
    assert len(links) > 10 and [link for path, link in links if not (path.parent / link).exists()] == []

    (course.folder / "bob.zip").unlink()
    course.run()
    assert not list(course.grades.glob("*/bob*.html"))
    with pytest.raises(MetrixError, match="holds grades; give --earlier that year's submissions"):
        course.run("--earlier", course.grades)
