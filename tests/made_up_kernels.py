"""Made-up submissions for labs 1 to 4: solutions, mistakes, and copies under every kind of disguise.

A disguise takes a kernel's files, those that the student began with and a random generator. It returns a
kernel that compiles and behaves the same.
"""

import functools
import json
import random
import re
import subprocess
from dataclasses import dataclass

import course_support
import lab_kernels
from metrixlib import host, labs
from metrixlib.grading import rubric
from metrixlib.instructor.changes import Starters
from metrixlib.instructor.redact import redact
from metrixlib.source.repository import write_files
from metrixlib.student.origin import origin_of_handout
from metrixlib.student.submission import FORMAT, MANIFEST, is_collected

# Strings, comments and #include lines are matched too, so that no word in them is taken for a name.
WORD = re.compile(r"""^#include.*?$|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|/\*.*?\*/|//[^\n]*|\w+""",
                  re.DOTALL | re.MULTILINE)
FUNCTION = re.compile(r"^(\w[^\n;{}=]*?\b(\w+)\([^;{}]*\))\n\{\n.*?^\}\n", re.DOTALL | re.MULTILINE)
STATEMENT = re.compile(r"^\t(?!return|goto|break|continue|case|default)[\w*].*;\n(?!\telse)", re.MULTILINE)
LOCALS = "error child parent process dir name entry length mask pid found vnode walk inode usage task".split()
STARTERS_NAMES = ("process_spawn process_vfork signal_set_mask blocked_signals process_replace_memory "
                  "vnode_release directory_find walk_to wants_directory vnode_lock wait_report").split()
SYLLABLES = "ba ce di fo gu ka le mi no pu ra se ti vo zu".split()
STYLES = ("GNU", "Google", "Mozilla", "WebKit")


@dataclass(frozen=True)
class Kernel:
    name: str
    kind: str  # correct, wrong, crashing, copied, disguised or unchanged
    family: str  # the solution that it descends from: reference, second, or starter for none
    files: dict  # as `make submit` packs them


@functools.cache
def handout(lab, stage=0, assigned=()):
    """The files that `make submit` takes from the default handout, when labs up to `stage` are solved."""
    collects = rubric.load(lab).collects
    return {name: data for name, data in course_support.tree(stage, assigned).items()
            if is_collected(name, collects)}


@functools.cache
def starters(lab):
    return Starters(lab)


def starter(lab):
    """The student has adopted the solutions of the earlier labs."""
    return handout(lab, lab - 1)


def reference(lab):
    return handout(lab, lab)


def patched(files, patch):
    names = re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE)
    with host.temporary_folder() as top:
        write_files(top, {name: files[name] for name in names if name in files})
        lab_kernels.apply(top, patch)
        return files | {name: (top / name).read_bytes() for name in names}


def second(lab, files=None):
    return patched(files or starter(lab), host.TOP / labs.LABS[lab].folder / "instructor/second.patch")


def mistaken(lab, patch):
    """A mistake is a patch of the instructor's tree, flags and all."""
    ours = {name: (host.TOP / name).read_bytes() for name in reference(lab)}
    return reference(lab) | {name: redact(name, data, labs.Handout(lab).solved)
                             for name, data in patched(ours, patch).items() if data != ours.get(name)}


def with_own_earlier_labs(files):
    """For lab 3: in place of the reference solutions of labs 1 and 2, the student has others."""
    return files | {name: data for name, data in second(2, second(1)).items()
                    if name.startswith(("kern/fs/", "kern/ufs/", "kern/sys/"))}


def edited(files, given, edit, suffixes=(".c", ".h")):
    """Edits the text of each file that the student has worked on."""
    return files | {name: edit(name, data.decode()).encode() for name, data in sorted(files.items())
                    if name.endswith(suffixes) and labs.in_kernel(name) and data != given.get(name)}


def new_name(chance):
    return "".join(chance.choices(SYLLABLES, k=5))


@functools.cache
def words_in(data):
    return frozenset(word for word in WORD.findall(data.decode()) if word.isidentifier())


def own_names(files, given):
    ours, theirs = ({word for name, data in each.items() if labs.in_kernel(name) for word in words_in(data)}
                    for each in (files, given))
    return sorted(word for word in ours - theirs
                  if not re.fullmatch(r"(sys_|__).*|\w+_t|U?INT\w*_MAX|continue|switch|goto", word))


def substitute(text, names):
    return WORD.sub(lambda word: names.get(word[0], word[0]), text)


def edit_own_functions(files, given, edit):
    own = set(own_names(files, given))
    return edited(files, given, lambda name, text: FUNCTION.sub(
        lambda found: edit(found) if found[2] in own else found[0], text), (".c",))


def rename(files, given, chance):
    """The student's functions, types, fields, macros and variables, and the usual locals of whole files."""
    names = {word: new_name(chance) for word in own_names(files, given)}

    def rename_locals(function):
        declared = {word: new_name(chance) for word in LOCALS
                    if re.search(rf"(\bint |_t |\w \*){word}\b *[=;,)]", function[0])}
        return WORD.sub(lambda word: word[0] if function[0].endswith((".", "->", "struct "), 0, word.start())
                        else declared.get(word[0], word[0]), function[0])

    return edited(files, given, lambda name, text: substitute(FUNCTION.sub(rename_locals, text), names))


def rename_starter(files, given, chance):
    names = {word: new_name(chance) for word in STARTERS_NAMES}
    return edited(files, {}, lambda name, text: substitute(text, names))


def main_file(files, given):
    """Of the files that are the lab's own, the one that grew most."""
    names = [name for name in files if name.endswith(".c") and labs.in_kernel(name)
             and given.get(name, b"/* Lab").startswith(b"/* Lab")]
    return max(names, key=lambda name: len(files[name]) - len(given.get(name, b"")))


def rename_file(files, given, chance):
    old = main_file(files, given)
    new = f"{old.rpartition('/')[0]}/{new_name(chance)}.c"
    return {new if name == old else name: data for name, data in files.items()}


def move(files, given, chance):
    """Hides the lab's main file at the end of another lab's."""
    name = main_file(files, given)
    other = "kern/fs/symlink.c" if name.startswith("kern/proc/") else "kern/proc/vfork.c"
    return files | {name: b"", other: files[other] + files[name]}


def reformat(files, given, chance):
    """In another of clang-format's styles, with spaces for tabs, and Windows's line ends."""
    style = f"{{BasedOnStyle: {chance.choice(STYLES)}, ColumnLimit: {chance.choice((60, 80, 140))}}}"
    names = [name for name in files if name.endswith((".c", ".h")) and files[name] != given.get(name)]
    with host.temporary_folder() as top:
        write_files(top, {name: files[name] for name in names})
        subprocess.run(["clang-format", "-i", f"--style={style}", *names], cwd=top, check=True)
        return files | {name: (top / name).read_bytes().replace(b"\n", b"\r\n") for name in names}


def comment(files, given, chance):
    """Removes every comment, and writes others."""
    def edit(name, text):
        bare = WORD.sub(lambda word: "" if word[0].startswith(("/*", "//")) else word[0], text)
        return re.sub(r";$", lambda end: f"; // {new_name(chance)} it's {{" if chance.random() < 0.3 else ";",
                      bare, flags=re.MULTILINE)

    return edited(files, given, edit)


def reorder(files, given, chance):
    """Each function leaves a prototype behind, and goes to the end of its file."""
    def edit(name, text):
        functions = [found[0] for found in FUNCTION.finditer(text) if "inline" not in found[1]]
        chance.shuffle(functions)
        rest = FUNCTION.sub(lambda found: found[0] if "inline" in found[1] else found[1] + ";\n", text)
        return "\n".join([rest, *functions])

    return edited(files, given, edit, (".c",))


def filler(chance, statements):
    """A function of no use. It is valid C, and unlike any other."""
    def value():
        return f" {chance.choice('+-*^|&')} ".join(chance.choices(("a", "b", "7", "(a >> 1)", "~b"), k=2))

    forms = ("\ta = {};\n", "\tb += {};\n", "\tif (a < ({}))\n\t\tb--;\n",
             "\twhile (b > ({}))\n\t\tb /= 2;\n")
    body = "".join(chance.choice(forms).format(value()) for _ in range(statements))
    return f"\nunsigned {new_name(chance)}(unsigned a, unsigned b)\n{{\n{body}\treturn a + b;\n}}\n"


def pad(files, given, chance):
    """Adds functions that nothing calls, and dead code after every other statement of the student's own."""
    def dead_code(statement):
        junk = new_name(chance)
        return statement[0] + chance.choice(["", "", "",
                                             f"\tint {junk} = 3;\n\t{junk} += 2;\n\t(void){junk};\n",
                                             f'\tif (0) {{\n\t\tpanic("{junk}");\n\t}}\n',
                                             f"\tint {junk} = 0;\n\tif ({junk} > 7)\n\t\t{junk}--;\n"])

    name = main_file(files, given)
    files = edit_own_functions(files, given, lambda function: STATEMENT.sub(dead_code, function[0]))
    return files | {name: files[name] + "".join(filler(chance, 20) for _ in range(10)).encode()}


# Those that find functions by their layout come before those that change it.
DISGUISES = {each.__name__: [each]
             for each in (rename, rename_starter, rename_file, move, reorder, pad, comment, reformat)}
DISGUISES |= {"rename_and_reformat": [rename, comment, reformat],
              "everything": [pad, rename, move, reorder, rename_starter, comment, reformat]}


def disguised(files, given, disguise, seed=0):
    chance = random.Random(f"{disguise} {seed}")
    for step in DISGUISES[disguise]:
        files = step(files, given, chance)
    return files


def crashing(files, statement):
    """It runs that statement on its first exit of a process."""
    name = "kern/proc/exit.c"
    text, count = re.subn(r"^\twait_report\(", rf"\t{statement}\n\g<0>", files[name].decode(), flags=re.M)
    assert count == 1, f"{name} has changed"
    return files | {name: text.encode()}


def packed(lab, name, files):
    answers = f"{labs.LABS[lab].folder}/answers.md"
    manifest = {"format": FORMAT, "lab": lab} | origin_of_handout(course_support.tree()).fields()
    return files | {answers: files[answers] + f"\nThese are the answers of {name}.\n".encode(),
                    MANIFEST: json.dumps(manifest).encode()}


@functools.cache
def submissions(lab, seed=0):
    """24 kernels, of which only the two copies have the same code as another."""
    given, solutions = starter(lab), {"reference": reference(lab), "second": second(lab)}
    found = [("unchanged", "unchanged", "starter", given)]
    for family, files in solutions.items():
        found += [(family, "correct", family, files), (f"copy-of-{family}", "copied", family, files)]
    found += [("panic", "crashing", "second", crashing(solutions["second"], 'panic("not written yet");')),
              ("bad-pointer", "crashing", "reference",
               crashing(solutions["reference"], "*(volatile int *)0xffbfdff0 = 1;"))]
    for number, disguise in enumerate(DISGUISES):
        family = list(solutions)[(number + seed) % 2]
        found.append((disguise, "disguised", family, disguised(solutions[family], given, disguise, seed)))
    patches = sorted((host.TOP / labs.LABS[lab].folder).glob("instructor/mistakes/*.patch"))
    for patch in random.Random(seed).sample(patches, 7):
        crashes = lab_kernels.Mistake(lab, patch).header("Verdict") in ("panic", "hang")
        found.append((patch.stem, "crashing" if crashes else "wrong", "reference", mistaken(lab, patch)))
    return [Kernel(name, kind, family, packed(lab, name, files)) for name, kind, family, files in found]
