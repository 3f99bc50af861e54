"""Turn a kernel profile into tables, a gmon.out or a flame graph.

FILE is what `kprof -o` saved, or a serial log in which that was printed:

    tools/metrix run --profile --get /tmp/p:ls.kprof -- 'kprof -e -o /tmp/p ls -lR / >/dev/null'
    tools/metrix profile children ls.kprof namei
"""

import argparse
import shlex
from pathlib import Path

from ..files import outputs
from ..host import MetrixError, same_file, say
from ..profile import calltree, flame, gmon, tables

FLAME = outputs.Kind("a flame graph", rb"(?s)<svg .*Width is time, callers are below")
GMON = outputs.Kind("a file for gprof", rb"gmon")
NAMES = outputs.Kind("a list of functions for gprof", rb"[0-9a-f]{8} T ")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reports = parser.add_subparsers(dest="report", required=True, metavar="REPORT")

    def report(name: str, text: str) -> argparse.ArgumentParser:
        added = reports.add_parser(name, help=text, description=text)
        added.add_argument("file", type=Path, metavar="FILE")
        return added

    report("flat", "every function, by its own time")
    report("syscall", "one system call, function by function").add_argument("name", metavar="CALL")
    report("children", "one function's time in itself and in what it calls").add_argument(
        "name", metavar="FUNCTION", nargs="?", default="namei", help="(default: namei)")
    for added, default in ((report("gmon", "a file for gprof"), "gmon.out"),
                           (report("flame", "a flame graph"), "flame.svg")):
        added.add_argument("-o", dest="output", type=Path, default=Path(default), metavar="OUTPUT",
                           help=f"(default: {default})")


def write_file(arguments: argparse.Namespace, profile: calltree.Profile) -> None:
    if same_file(arguments.output, arguments.file):
        raise MetrixError(f"{arguments.output} is the profile itself")
    if profile.kernel.total <= 0:
        raise MetrixError(f"{arguments.file} has no time in the kernel; profile a longer run")
    if arguments.report == "flame":
        outputs.check(arguments.output, FLAME)
        arguments.output.write_text(flame.draw(profile, arguments.file.name), encoding="utf-8")
        print(f"Wrote {arguments.output}; open it in a browser.")
    else:
        names = Path(f"{arguments.output}.names")
        outputs.check(arguments.output, GMON)
        outputs.check(names, NAMES, [arguments.file])
        arguments.output.write_bytes(gmon.encode(profile))
        names.write_text(gmon.symbols(profile))
        flags = [f"-S{names}"] if profile.exact else ["-p", f"-S{names}"]  # samples count no calls
        command = ["gprof", *flags, "build/metrix.elf", arguments.output]
        print(f"Wrote {arguments.output} and {names}. Read them with:\n{shlex.join(map(str, command))}")


def main(arguments: argparse.Namespace) -> int:
    profile = calltree.read(arguments.file)
    if profile.overflow:
        say("the call tree filled up, so some functions were charged to their callers; give it more memory")
    if arguments.report == "flat":
        print("\n".join(tables.flat(profile)))
    elif arguments.report == "syscall":
        print("\n".join(tables.syscall(profile, arguments.name)))
    elif arguments.report == "children":
        print("\n".join(tables.children(profile, arguments.name)))
    else:
        write_file(arguments, profile)
    return 0
