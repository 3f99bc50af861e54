"""Writes a script for tests/names.c, and keeps a model of the tree that says what each step must give."""

import errno
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from metrixlib.grading.guest import Run
from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial

STEPS_SHOWN = 8
ALWAYS_SHOWN = {"knob", "mount", "umount", "overwrite", "chdir"}
LONGEST_NAME = 255


@dataclass(eq=False)
class File:
    tag: int  # its group, which no other file has
    names: dict[str, "File"] | None = None  # of a directory, with ".."
    mounted: "File | None" = None

    @property
    def entries(self) -> dict[str, "File"]:
        assert self.names is not None
        return self.names

    def below(self, path: str = ".") -> Iterator[tuple[str, "File"]]:
        for name, file in (self.names or {}).items():
            if name != "..":
                yield f"{path}/{name}", file
                yield from file.below(f"{path}/{name}")


class Values(dict[str, int]):
    """What /dev/kstat said at one step. It is empty until the script has been played."""

    def __missing__(self, name: str) -> int:
        raise Failure.of(f"a line for {name} in /dev/kstat", "there is none")


@dataclass
class Step:
    line: str
    expected: int  # a result, or a negative errno
    values: Values | None = None

    def describe(self, result: int) -> str:
        if result < 0:
            return errno.errorcode.get(-result, str(result))
        if self.line.startswith(("lstat", "stranger")):
            return f"file {result}"
        return f"{result} names" if self.line.startswith(("time", "flood")) else "success"


class Script:
    """Methods that are named after a system call add a step that must succeed."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.steps: list[Step] = []
        self.top = self.here = File(0, {})
        self.last_tag = 0
        self.used: set[str] = set()

    def name(self, length: int = 0) -> str:
        """One that this script has not used."""
        while (name := self.trial.name(length or self.trial.random.randint(8, 11))) in self.used:
            pass
        self.used.add(name)
        return name

    def names(self, count: int) -> list[str]:
        return [self.name() for _ in range(count)]

    def add(self, *words: object, gives: int = 0) -> None:
        self.steps.append(Step(" ".join(map(str, words)), gives))

    # The model

    def find(self, path: str) -> File | int:
        """A file, or an errno."""
        file = self.here
        for name in path.split("/"):
            if file.names is None:
                return errno.ENOTDIR
            if len(name) > LONGEST_NAME:
                return errno.ENAMETOOLONG
            if name != ".":
                if name not in file.names:
                    return errno.ENOENT
                file = file.names[name].mounted or file.names[name]
        return file

    def file(self, path: str) -> File:
        assert isinstance(found := self.find(path), File), path
        return found

    def enter(self, path: str, file: File) -> None:
        parent = self.file(os.path.dirname(path) or ".")
        parent.entries[os.path.basename(path)] = file
        if file.names is not None:
            file.names[".."] = parent

    def take(self, path: str) -> File:
        return self.file(os.path.dirname(path) or ".").entries.pop(os.path.basename(path))

    # Steps

    def look(self, *paths: str, times: int = 2) -> None:
        """By default twice, since the first lookup may be what fills the cache."""
        for path in paths * times:
            found = self.find(path)
            self.add("lstat", path, gives=found.tag if isinstance(found, File) else -found)

    def create(self, *paths: str, call: str = "create") -> None:
        for path in paths:
            self.last_tag += 1
            self.add(call, path, self.last_tag)
            self.enter(path, File(self.last_tag, {} if call == "mkdir" else None))

    def mkdir(self, *paths: str) -> None:
        self.create(*paths, call="mkdir")

    def link(self, old: str, new: str) -> None:
        self.add("link", old, new)
        self.enter(new, self.file(old))

    def remove(self, path: str) -> None:
        file = self.take(path)
        self.add("unlink" if file.names is None else "rmdir", path)
        if file.names:
            file.names.clear()

    def rename(self, old: str, new: str) -> None:
        self.add("rename", old, new)
        if self.find(old) is not self.find(new):
            self.enter(new, self.take(old))

    def chdir(self, path: str) -> None:
        self.add("chdir", path)
        self.here = self.file(path)

    def fill(self, count: int, files: int = 1) -> list[str]:
        """Makes names in the working directory. Most are links, which are quicker to make than files."""
        names = self.names(count)
        self.create(*names[:files])
        for index in range(files, count):
            self.link(names[index % files], names[index])
        return names

    def knob(self, name: str, value: int, error: int = 0) -> None:
        self.add("knob", f"{name}={value}", gives=-error)

    def drop_caches(self) -> None:
        self.knob("memory.drop_caches", 1)

    def kstat(self) -> Values:
        self.steps.append(Step("kstat", 0, values := Values()))
        return values

    def counted(self, paths: Iterable[str], times: int = 1) -> tuple[Values, Values]:
        """Looks the paths up between two readings of the counters."""
        before = self.kstat()
        self.look(*paths, times=times)
        return before, self.kstat()

    def time(self, timer: str, paths: list[str], laps: int = 3) -> None:
        for path in paths:
            self.add("queue", path)
        self.add("time", timer, laps, gives=sum(isinstance(self.find(path), File) for path in paths))

    def time_listing(self, timer: str) -> tuple[Values, Values]:
        """One pass over the working directory, in its own order. Reading it brings its blocks into memory."""
        self.add("queue_listing")
        before = self.kstat()
        self.add("time", timer, 1, gives=len(self.here.entries.keys() - {".."}))
        return before, self.kstat()

    def play(self) -> Run:
        """Runs the steps so far. The next ones start at the top again, in a new process."""
        steps, self.steps, self.here = self.steps, [], self.top
        run = self.trial.case("names", "play", input="".join(f"{step.line}\n" for step in steps))
        lines = run.output.splitlines()
        for index, (step, line) in enumerate(zip(steps, lines)):
            try:
                *pairs, last = line.split()
                result = int(last)
                if step.values is not None:
                    named = (pair.split("=") for pair in pairs)
                    step.values.update((name, int(value)) for name, value in named)
            except ValueError:
                raise Failure.of("a number", line[:200], at=step.line) from None
            if result != step.expected:
                self.trial.blame_line(index)
                raise Failure.of(step.describe(step.expected), step.describe(result),
                                 at=story(steps[:index + 1]))
        self.trial.expect("the number of steps that were played", len(lines), len(steps))
        return run


def story(steps: list[Step]) -> str:
    """The last step, and those before it that mention one of its names or change a knob or a volume."""
    *earlier, last = steps
    names = set(last.line.replace("/", " ").split()[1:]) - {"."} | ALWAYS_SHOWN
    related = [step for step, following in zip(earlier, steps[1:])
               if names & set(step.line.replace("/", " ").split()) and step != following]
    return "\n".join([f"{last.line}, after (a new file's number follows its name):",
                      *(f"  {step.line}: {step.describe(step.expected)}" for step in related[-STEPS_SHOWN:])])
