"""Leads on copying, from the real sim_c."""

import itertools
import random

import pytest

import course_support
import made_up_kernels as made_up
from made_up_kernels import reference, second, starter, starters
from metrixlib.instructor import similarity
from metrixlib.instructor.similarity import REFERENCE, SECOND, find_leads
from metrixlib.source.repository import write_files

VFORK = "kern/proc/vfork.c"
full = pytest.mark.full


def leads(works, earlier=None, lab=3):
    return find_leads(starters(lab), *({name: starters(lab).changes(files) for name, files in each.items()}
                                       for each in (works, earlier or {})))


def shares(found):
    return {name: {lead.other: lead.share for lead in each} for name, each in found.items()}


def original(*seeds, statements=30):
    """A work that has a function of its own for each seed, and calls them."""
    functions = [made_up.filler(random.Random(seed), statements) for seed in seeds]
    calls = "".join(f"\t{made_up.FUNCTION.search(each)[2]}(1, 2);\n" for each in functions)
    return {VFORK: f"{''.join(functions)}\nint process_vfork(void)\n{{\n{calls}}}\n".encode()}


def test_identical_code_is_a_lead_of_100_percent():
    assert shares(leads({"ann": original(1), "bob": original(1), "cy": original(2)})) == {
        "ann": {"bob": 1}, "bob": {"ann": 1}}


def test_the_starter_and_next_to_nothing_are_no_lead():
    little = original(1, statements=3)
    assert leads({"ann": starter(3), "bob": starter(3), "cy": little, "di": little}) == leads({}) == {}


@pytest.mark.parametrize("lab, disguise", [
    pytest.param(lab, disguise, marks=() if lab == 3 and disguise != "everything" else full)
    for lab in (1, 2, 3, 4) for disguise in made_up.DISGUISES])
def test_a_disguise_hides_nothing_and_independent_work_is_no_lead(lab, disguise):
    found = shares(leads({"ann": made_up.disguised(reference(lab), starter(lab), disguise),
                          "bob": made_up.disguised(second(lab), starter(lab), disguise)}, lab=lab))
    whole = pytest.approx(1, abs=0.05)
    assert found == {"ann": {REFERENCE: whole}, "bob": {SECOND: whole}}


@full
@pytest.mark.parametrize("lab", [1, 2, 3, 4])
def test_made_up_kernels_lead_to_their_own_family_only(lab):
    kernels = {each.name: each for each in made_up.submissions(lab)}
    families = {name: each.family for name, each in kernels.items()}
    families |= {REFERENCE: "reference", SECOND: "second"}
    found = leads({name: each.files for name, each in kernels.items()}, lab=lab)
    assert found.keys() == kernels.keys() - {"unchanged"} and len(found) >= 20
    assert all(families[name] == families[lead.other] for name in found for lead in found[name])


@full
def test_earlier_labs_neither_dilute_a_copy_nor_make_one():
    found = shares(leads({"ann": made_up.with_own_earlier_labs(reference(3)),
                          "bob": made_up.with_own_earlier_labs(starter(3) | original(1))}))
    assert found == {"ann": {REFERENCE: 1}}


def test_padding_that_is_called_lowers_the_share_but_not_the_lead():
    (lead,) = leads({"ann": original(1), "bob": original(1, 2, 3)})["bob"]
    assert lead.other == "ann" and 0.25 < lead.share < 0.5 and lead.their_share > 0.9


@full
def test_a_small_part_in_common_is_no_lead():
    part = {"kern/sys/names.c": reference(1)["kern/sys/names.c"]}
    found = starters(1).changes(part)
    assert found.size > similarity.FEWEST_TOKENS and leads({"ann": part}, lab=1) == {}


def test_both_sides_have_their_own_lines_and_the_same_runs():
    ours, theirs = original(1, 2, 3, 4, 5), original(4, 3, 2, 1)
    (lead,) = leads({"ann": ours}, {"last year": theirs})["ann"]
    for lines, files in ((lead.ours, ours), (lead.theirs, theirs)):
        assert all(files[line.file].decode().split("\n")[line.number - 1] == line.text for line in lines)
    matched = {(line.text, line.run) for line in lead.ours}
    assert sum((line.text, line.run) in matched for line in lead.theirs if line.run) > 0.9 * len(lead.theirs)
    unmatched = sum(line.run is None for line in lead.ours) / len(lead.ours)
    assert 0.1 < unmatched == pytest.approx(1 - lead.share, abs=0.05)


def test_a_crowd_gets_few_leads_and_hides_neither_the_reference_nor_an_earlier_year():
    same = starters(3).changes(reference(3))
    edited = starters(3).changes(made_up.crashing(reference(3), "if (status == 7) panic(0);"))
    found = find_leads(starters(3), {f"s{number}": same for number in range(150)}, {"2020": edited})
    assert len(found) == 150
    for name, each in found.items():
        others = {lead.other for lead in each}
        assert len(each) == 3 and {REFERENCE, "2020"} < others and name not in others and each[0].more == 148


def test_a_ring_and_a_late_pair_are_found_in_a_large_class(monkeypatch):
    """Everyone has the same first function, and the index has room for few of them."""
    monkeypatch.setattr(similarity, "MOST_HOLDERS", 4)
    works = {f"honest {number}": original(0, number) for number in range(1, 21)}
    ring = {f"ring {number}": original(0, 50, 51, 52, 53, 100 + number) for number in range(10)}
    pair = {f"z {number}": original(0, 0, 0, 60, 61, 200 + number) for number in range(2)}
    found = leads(works | ring | pair)
    for group in (ring, pair):
        assert all(found[name][0].other in group for name in group)


def test_names_reach_no_command_line():
    names = ["-o", "/", "|", "a b\n", "../x", "李"]
    assert leads(dict.fromkeys(names, original(1))).keys() == set(names)


def test_sim_c_tells_the_starters_calls_apart():
    def work(*calls):
        body = "".join(f"{call}(a->b, c);" for call in itertools.islice(itertools.cycle(calls), 20))
        return {VFORK: f"int process_vfork(void) {{ {body} }}".encode()}

    assert leads({"ann": work("wake_all"), "bob": work("heap_free")}) == {}
    assert leads({"ann": work("mine"), "bob": work("yours")}).keys() == {"ann", "bob"}


@full
def test_a_disguised_kernel_still_scores_100(tmp_path):
    student = course_support.Clone.of(course_support.tree(2), tmp_path)
    write_files(tmp_path, made_up.disguised(second(3), starter(3), "everything"), starter(3))
    assert "100/100" in student.make("grade", "LAB=3")
