"""The faults that `make mutants` makes, and the lists of those that are set aside."""

import pytest

from metrixlib import host, labs
from metrixlib.instructor import mutation

KERNEL_LABS = [lab for lab in labs.LABS if lab]


def changed(text, following="", previous=""):
    line = mutation.Line("a.c", 0, "f", text, text, previous, following)
    return {after.strip(): kind for kind, after in mutation.changes(line, {"a->": {"size", "used"}})}


def test_each_kind_of_fault_is_made():
    assert changed("\tif (n < 3 && p)", following="\t\treturn 0;") == {
        "if (n <= 3 && p)": "boundary moved", "if (n < 3 || p)": "condition turned",
        "if (!(n < 3 && p))": "condition turned", "if ((n < 3 && p) && false)": "check dropped"}
    assert changed("\ta->size++;") == {";": "statement dropped", "a->used++;": "wrong field"}
    assert changed("\tvnode_release(dir);") == {";": "release dropped"}
    assert changed("\treturn -ELOOP;") == {"return -EPERM;": "wrong error"}


def test_what_is_no_statement_is_not_dropped():
    assert changed("\tint error = 0;") == changed("\t\tlast(argument));", previous="\tcall(first,") == {}


@pytest.mark.parametrize("lab", KERNEL_LABS)
def test_mutants_change_only_the_solution_and_those_set_aside_exist(lab):
    mutants = mutation.mutants(lab)
    assert len({each.name for each in mutants}) == len(mutants) >= 25
    for each in mutants:
        source = (host.TOP / each.file).read_text().splitlines()
        assert source[each.index] == each.before != each.after
        assert any(labs.LABS[lab].flag in line for line in source[:each.index])
    assert set(mutation.set_aside(lab)) - {each.text for each in mutants} == set()
