"""Builds a script for tests/files.c, keeps a model of its files, and judges the results and the disk."""

import errno
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from metrixlib.disk import SECTOR_SIZE
from metrixlib.grading.guest import Run
from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial

from .layout import BLOCK, KB, PAGE, Layout, Request, parse_events

WORD = 1 << 32
SCATTER = 2654435761  # as in tests/files.c
LIMIT = "cluster.limit"
LARGEST_KB = 64
LINES_SHOWN = 6


def checksum(data: bytes) -> int:
    total = 0
    for word, in struct.iter_unpack("<I", data):
        total = (total * 31 + word) % WORD
    return total


def pattern(seed: int, offset: int, length: int) -> bytes:
    first = seed + offset // 4
    return struct.pack(f"<{length // 4}I", *(n * SCATTER % WORD for n in range(first, first + length // 4)))


def described(result: int) -> str:
    return errno.errorcode.get(-result, str(result)) if result < 0 else str(result)


@dataclass
class Scene:
    """The requests that started between two looks at /dev/diskwatch. Script.run() fills them in."""

    line: int
    limit_kb: int
    situation: str
    requests: list[Request] = field(default_factory=list)


class Script:
    """Offsets and lengths are multiples of 4. After run(), more lines may be added, and run in their turn."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.situation, self.limit_kb = trial, "", LARGEST_KB
        self.model: dict[str, bytearray] = {}
        self.layouts: dict[str, Layout] = {}
        self.lines: list[str] = []
        self.rules: list[Callable[[], None]] = []
        self.scenes: list[Scene] = []
        self.results = Run()
        knobs = trial.kstat("knob")
        for name in LIMIT, "cluster.read_ahead":
            if name not in knobs:
                raise Failure.of(f"a knob {name} in /dev/kstat", "there is none")
        self.add("set flusher.interval 3600")
        self.add("set watch.drive 1")

    def add(self, *words: object) -> int:
        self.lines.append(" ".join(map(str, words)))
        return len(self.lines) - 1

    def words(self, line: int) -> list[str]:
        return "".join(self.results.values(str(line))).split()

    def where(self, what: str) -> str:
        return f"{what}, {self.situation}" if self.situation else what

    def limit(self, kilobytes: int) -> None:
        self.limit_kb = kilobytes
        self.add("set", LIMIT, kilobytes)

    def slow_disk(self, milliseconds: int) -> None:
        self.add("set watch.delay_ms", milliseconds)

    def drop(self) -> None:
        """Empties the cache, and forgets the requests so far."""
        self.add("drop")

    def watch(self) -> Scene:
        self.scenes.append(Scene(self.add("watch"), self.limit_kb, self.situation))
        return self.scenes[-1]

    def write(self, name: str, offset: int, length: int, unit: int = LARGEST_KB * KB,
              prefix: str = "") -> None:
        seed, data = self.trial.random.getrandbits(31), self.model.setdefault(name, bytearray())
        data += bytes(max(offset - len(data), 0))
        data[offset:offset + length] = pattern(seed, offset, length)
        line, situation = self.add(f"{prefix}write", name, offset, length, unit, seed), self.where(name)

        def rule() -> None:
            for at, word in zip(range(offset, offset + length, unit), self.calls(line, length, unit)):
                size = min(unit, offset + length - at)
                self.trial.expect(f"writing {size} bytes at {at} of {situation}", described(int(word)),
                                  str(size))
        self.rules.append(rule)

    def calls(self, line: int, length: int, unit: int) -> list[str]:
        words = self.words(line)
        self.trial.expect(f"the results of `{self.lines[line]}`", len(words), -(-length // unit))
        return words

    def read(self, name: str, offset: int = 0, length: int = 0, unit: int = PAGE, pause_ms: int = 0,
             bad_page: int | None = None, prefix: str = "") -> Callable[[], list[int]]:
        """By default, the rest of the file. The function that it returns gives each call's microseconds."""
        length = length or len(self.model[name]) - offset
        data, situation = bytes(self.model[name][offset:offset + length]), self.where(name)
        line = self.add(f"{prefix}read", name, offset, length, unit, pause_ms)

        def rule() -> None:
            for at, word in zip(range(offset, offset + length, unit), self.calls(line, length, unit)):
                result, total, _ = map(int, word.split(":"))
                size = min(unit, offset + length - at)
                due = data[at - offset:at - offset + size]
                what = f"reading {size} bytes at {at} of {situation}"
                if bad_page is not None and at // PAGE <= bad_page <= (at + len(due) - 1) // PAGE:
                    due = due[:max(bad_page * PAGE - at, 0)]
                    self.trial.expect(what, described(result), described(len(due) or -errno.EIO))
                else:
                    self.trial.expect(what, described(result), str(len(due)))
                if total != checksum(due):
                    raise Failure.of("what was last written there" if any(due) else "zeros",
                                     "other data" if total else "zeros", at=what)
        self.rules.append(rule)
        return lambda: [int(word.rpartition(":")[2]) for word in self.words(line)]

    def map_last_page(self, name: str) -> None:
        offset = (len(self.model[name]) - 1) // PAGE * PAGE
        due, line = checksum(self.model[name][offset:].ljust(PAGE, b"\0")), self.add("map", name, offset)

        def rule() -> None:
            if self.words(line) != [str(due)]:
                raise Failure.of("the file's last bytes, and then zeros", "other data",
                                 at=f"a mapping of the last page of {name}")
        self.rules.append(rule)

    def fsync(self, name: str, error: int = 0) -> None:
        line, what = self.add("fsync", name), self.where(f"fsync of {name}")
        self.rules.append(lambda: self.trial.expect(what, described(self.results.number(str(line))),
                                                    described(-error)))

    def truncate(self, name: str, size: int) -> None:
        self.model[name] = self.model[name][:size].ljust(size, b"\0")
        self.add("truncate", name, size)

    def remove(self, name: str) -> None:
        del self.model[name]
        self.add("remove", name)

    def create(self, name: str, kilobytes: int) -> str:
        self.write(name, 0, kilobytes * KB)
        return name

    def create_scattered(self, name: str, kilobytes: int, holes: bool = False) -> str:
        """Its parts are written in a random order, and so lie on the disk in that order."""
        parts, offset = [], 0
        while offset < kilobytes * KB:
            parts.append((offset, self.trial.random.randint(1, 5) * BLOCK))
            offset += parts[-1][1] + holes * self.trial.random.randint(1, 2) * BLOCK
        if not holes:
            self.trial.random.shuffle(parts)
        self.add("set ufs.contiguous 0")
        for offset, length in parts:
            self.write(name, offset, length)
        self.add("set ufs.contiguous 1")
        return name

    def run(self) -> None:
        """Whatever the test is about, no request may break the limit or stray, and the disk must be right."""
        self.slow_disk(0)
        self.add("sync")
        try:
            self.results = self.trial.case("files", "script", input="\n".join(self.lines) + "\n")
        except Failure as failure:
            raise Failure(f"{failure}{self.last_lines()}", failure.kind) from None
        for rule in self.rules:
            rule()
        with self.trial.volume() as volume:
            self.layouts = {name: Layout(volume, f"{self.trial.directory}/{name}") for name in self.model}
        for scene, requests in zip(self.scenes, parse_events(self.words(each.line) for each in self.scenes)):
            scene.requests = requests
            for name in self.layouts:
                self.judge_requests(scene, name)
        for name in self.layouts:
            self.judge_disk(name)
        self.lines, self.rules, self.scenes = [], [], []

    def judge_requests(self, scene: Scene, name: str) -> None:
        layout = self.layouts[name]
        what = ", ".join(filter(None, [f"the requests for {name}", scene.situation]))
        for request in layout.own(scene.requests, "read") + layout.own(scene.requests, "write"):
            if len(request.sectors) * SECTOR_SIZE > scene.limit_kb * KB:
                raise Failure.of(f"none of more than {scene.limit_kb} KB", request, at=what)
            if strays := [sector for sector in request.sectors if sector not in layout.offsets]:
                raise Failure.of("only sectors that hold its data", f"{request}; {strays[0]} does not",
                                 at=what)

    def judge_disk(self, name: str) -> None:
        stored, due = self.layouts[name].data, self.model[name]
        self.trial.expect(f"the size of {name} on the disk, after a sync", len(stored), len(due))
        if stored != due:
            first = next(at for at in range(len(due)) if stored[at] != due[at])
            raise Failure.of("what was last written there", "other data",
                             at=f"byte {first} of {name}, read from the disk by the host after a sync")

    def last_lines(self) -> str:
        """After a hang or a panic: how far the script had come."""
        guest = self.trial.bench.guest
        done = [int(name) for name, _ in guest.last_run.observed if name.isdecimal()] if guest else []
        stop = max(done, default=-1) + 2
        return "\nscript:   ... " + "; ".join(self.lines[max(stop - LINES_SHOWN, 0):stop]) + " (about here)"
