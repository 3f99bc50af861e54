"""What the book and CONTRIBUTING.md name must exist, in this tree and in the students'."""

import posixpath
import re

import pytest

from course_support import tree
from metrixlib import labs
from metrixlib.commands import book
from metrixlib.host import TOP, MetrixError
from metrixlib.instructor.redact import source_names

SOURCES = (".c", ".h", ".asm", ".S", ".def", ".py")
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
PATH = re.compile(r"(?<![\w/.])(?:abi|arch|boot|docs|drivers|kern|labs|mk|tests|tools|user)/[\w./-]*[\w/]")
FUNCTION = re.compile(r"`(\w+)\(\)`")
# What a recipe has the reader make.
EXAMPLE = re.compile(r"getcpu|nvram|INDEX_PORT|DATA_PORT|FIRST_BYTE|only_one", re.IGNORECASE)


def is_page(name):
    return name.startswith("docs/book/") or name == "CONTRIBUTING.md"


def definitions(source):
    """A C function or macro, a label of NASM's, or a function of syscalls.S."""
    patterns = [r"^(?:\w[^\n(;=]*[ *])?(\w+)\([^;{]*\)\n\{", r"^#define (\w+)\(",
                r"^(\w+):", r"^function (\w+)"]
    return {name for pattern in patterns for name in re.findall(pattern, source, re.MULTILINE)}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Tree:
    def __init__(self, files):
        self.texts = {name: data.decode(errors="replace") for name, data in files.items()}
        code = {name: COMMENT.sub("", text) for name, text in self.texts.items()
                if name.endswith(SOURCES) and not name.startswith("tests/host/")}
        self.defined = {name: definitions(text) for name, text in code.items() if not name.endswith(".py")}
        self.functions = set().union(*self.defined.values())
        everything = "\n".join(code.values())
        self.words = set(re.findall(r"\w+", everything))
        self.structures = set(re.findall(r"struct (\w+) \{", everything))
        kernel = "\n".join(text for name, text in code.items() if labs.in_kernel(name))
        self.counters = set(re.findall(r'"([a-z]\w*\.\w+)"', kernel))
        self.targets = set(re.findall(r"^([a-z-]+):", "\n".join(
            text for name, text in self.texts.items() if name == "Makefile" or name.endswith(".mk")), re.M))

    def has(self, path):
        return path in self.texts or any(name.startswith(path.rstrip("/") + "/") for name in self.texts)

    def untrue(self, name, page):
        """Yields whatever the page names that is not there."""
        for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link)) if link else name
            if not self.has(target) or anchor and anchor not in anchors(self.texts[target]):
                yield f"{link}#{anchor}".rstrip("#")
        page = re.sub(r"\]\([^)]*\)", "]", page)
        for function, path in re.findall(r"`(\w+)\(\)`(?: \| | in )`(\S+/\S+)`", page):
            if function not in self.defined.get(path, ()):
                yield f"{function} in {path}"
        groups = "|".join({counter.partition(".")[0] for counter in self.counters})
        prose = PATH.sub("", page)
        for pattern, known in [
                (FUNCTION, self.functions), (r"`struct (\w+)`", self.structures),
                (r"(?<![\w.])[A-Za-z]\w*_\w+", self.words), (r"(?:AT='?|`break )(\w+)", self.functions),
                (rf"(?<![\w/])(?:{groups})\.(?!md\b|[ch]\b)[a-z]\w+", self.counters),
                (r"`make ([a-z-]+)", self.targets)]:
            yield from (word for word in re.findall(pattern, prose) if word not in known)
        yield from (path for path in PATH.findall(page) if not self.has(path))

    def complaints(self):
        pages = {name: text for name, text in self.texts.items() if is_page(name)}
        assert len(pages) > 9
        return "\n".join(f"{name}: {word}" for name, text in pages.items() for word in self.untrue(name, text)
                         if name != "CONTRIBUTING.md" or not EXAMPLE.search(word))


@pytest.fixture(scope="module")
def ours():
    return Tree({name: (TOP / name).read_bytes() for name in source_names()})


def test_every_name_is_in_this_tree(ours):
    assert not (missing := ours.complaints()), missing


@pytest.mark.parametrize("stage, assigned", [
    (0, tuple(labs.ELECTIVES)), *(pytest.param(stage, (), marks=pytest.mark.full) for stage in range(5))])
def test_every_name_is_in_the_students_tree(stage, assigned):
    assert not (missing := Tree(tree(stage, assigned)).complaints()), missing


@pytest.mark.parametrize("text, complaint", [
    ("`sys_reed()`", "sys_reed"), ("`kern/fs/nami.c`", "kern/fs/nami.c"), ("`struct vnod`", "vnod"),
    ("| `walk_to()` | `kern/fs/open.c` |", "walk_to in kern/fs/open.c"),  # which only calls it
    ("| `walk_to()` | `kern/fs/namei.h` |", "walk_to in kern/fs/namei.h"),  # which only declares it
    ("--> trap_atend -->", "trap_atend"), ("kstat disk.sorted=1", "disk.sorted"), ("`make bok`", "bok"),
    ("`make debug AT=kmian`", "kmian"), ("[a](0-none.md)", "0-none.md"),
    ("[a](../kernel.md#rule)", "../kernel.md#rule")])
def test_a_wrong_name_is_noticed(ours, text, complaint):
    assert complaint in ours.untrue("docs/book/1-boot.md", text)


def test_a_name_that_only_a_solution_has_is_noticed(ours):
    text = "`namecache_lookup()`"
    assert not list(ours.untrue("docs/book/6-files.md", text))
    assert list(Tree(tree(0, tuple(labs.ELECTIVES))).untrue("docs/book/6-files.md", text))


@pytest.mark.parametrize("chapter", sorted(book.BOOK.glob("[0-9]*.md")), ids=lambda path: path.stem)
def test_a_chapter_is_listed_and_its_table_is_filled_in(chapter):
    assert f"({chapter.name})" in (book.BOOK / "README.md").read_text()
    table, = book.TABLE.findall(chapter.read_text())
    assert len({len(book.cells(line)) for line in table.splitlines()}) == 1, "run `make book`"


TABLE = "| Work | Command | `a.b` | `a.c` |\n|---|---|--:|--:|\n| some | `go` | 7 | 7 |\n"


def test_a_table_takes_its_figures_from_the_command():
    outputs = {"kstat": "a.b 1  things\na.c 2  others\n", "go": "row  3.5\n    a.b     1234.549\n"}
    assert book.measured_table(TABLE, outputs.get) == TABLE.replace("7 | 7", "1,234.5 | 0")


@pytest.mark.parametrize("outputs, complaint", [
    ({"kstat": "a.b 1\n", "go": "a.b 1\n"}, "no counter a.c"),
    ({"kstat": "a.b 1\na.c 1\n", "go": "row  skipped: needs lab 1\n"}, "showed no counters")])
def test_a_figure_that_was_not_measured_is_not_written_as_zero(outputs, complaint):
    with pytest.raises(MetrixError, match=complaint):
        book.measured_table(TABLE, outputs.get)
