# INSTRUCTOR ONLY
"""Lines of code, as cloc counts them: in the kernel's files, and in single functions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..host import find_program, run_program, temporary_folder
from ..instructor.redact import redact, unifdef
from ..labs import ELECTIVES, KERNEL_FOLDERS, OPTIONAL_PARTS
from ..source.lines import Lines, count
from ..source.repository import Files

CHECKING_BUILD = "check"  # a folder that only CHECK=1 compiles
SOLVED_IN_STARTER = frozenset(ELECTIVES)


@dataclass(frozen=True, order=True)
class Function:
    """A C function, or the instructions from one label of an assembly file to the next."""

    file: str
    first_line: int
    last_line: int
    name: str


def kernel_files(top: Path) -> Files:
    paths = (path for folder in KERNEL_FOLDERS for path in (top / folder).rglob("*") if path.is_file())
    return {str(path.relative_to(top)): path.read_bytes() for path in paths}


def course_kernel(kernel: Files) -> Files:
    """The starter as `make handout` writes it, less the optional parts."""
    left_out = OPTIONAL_PARTS | {CHECKING_BUILD}
    files = {name: redact(name, data, SOLVED_IN_STARTER) for name, data in kernel.items()
             if left_out.isdisjoint(PurePosixPath(name).parent.parts)}
    return {name: data for name, data in files.items() if data is not None}


def by_folder(counts: Mapping[str, Lines]) -> dict[str, Lines]:
    """Subfolders count towards the folder two levels from the top, such as kern/vm."""
    folders: dict[str, Lines] = {}
    for name, lines in counts.items():
        folder = "/".join(PurePosixPath(name).parent.parts[:2])
        folders[folder] = folders.get(folder, Lines()) + lines
    return dict(sorted(folders.items()))


def starter_text(top: Path, file: str) -> str:
    """The file with the labs' solutions blanked out, so that the other lines keep their numbers."""
    text = (top / file).read_text()
    return unifdef(file, text, SOLVED_IN_STARTER, "-b") if "SOLVED_" in text else text


def functions_in(file: str, text: str) -> list[Function]:
    if file.endswith(".asm"):
        return labels_in(file, text)
    with temporary_folder() as folder:
        (folder / "source.c").write_text(text)
        tags = run_program(find_program("ctags-universal"), "--options=NONE", "--kinds-C=f", "-x",
                           "--_xformat=%n %e %N", "source.c", folder=folder).decode()
    return sorted(Function(file, int(first), int(last), name)
                  for first, last, name in map(str.split, tags.splitlines()))


def labels_in(file: str, text: str) -> list[Function]:
    """A local label, which starts with a dot, is part of the function before it."""
    lines = text.splitlines()
    starts = [(number, match[1]) for number, line in enumerate(lines, 1)
              if (match := re.match(r"(\w+):|section ", line))]
    ends = [number - 1 for number, _ in starts[1:]] + [len(lines)]
    return [Function(file, first, last, name) for (first, name), last in zip(starts, ends) if name]


def count_functions(functions: Iterable[Function], texts: Mapping[str, str]) -> dict[Function, int]:
    """The lines of code of each. `texts` has their files."""
    names = {function: f"{index}{PurePosixPath(function.file).suffix}"
             for index, function in enumerate(functions)}
    lines = {file: text.encode().splitlines(keepends=True) for file, text in texts.items()}
    counts = count({name: b"".join(lines[function.file][function.first_line - 1:function.last_line])
                    for function, name in names.items()})
    return {function: counts[name].code for function, name in names.items()}
