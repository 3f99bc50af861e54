"""Builds a script for tests/disk.c, with what each line must give, and judges it and the disk afterwards."""

import contextlib
import errno
import struct
from collections.abc import Callable, Iterator

from metrixlib.disk import ROOT_OFFSET, SECTOR_SIZE
from metrixlib.grading.guest import Run
from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial

# Between GRUB and the first partition, hda has sectors that belong to nobody.
SCRATCH = range(ROOT_OFFSET // SECTOR_SIZE // 2, ROOT_OFFSET // SECTOR_SIZE)
WORD = 1 << 32
LARGEST_REQUEST = 128


def checksum(data: bytes) -> int:
    total = 0
    for word, in struct.iter_unpack("<I", data):
        total = (total * 31 + word) % WORD
    return total


def pattern(state: int, sectors: int) -> bytes:
    words = []
    for _ in range(sectors * SECTOR_SIZE // 4):
        state = (state * 1664525 + 1013904223) % WORD
        words.append(state)
    return struct.pack(f"<{len(words)}I", *words)


def described(result: int) -> str:
    return errno.errorcode.get(-result, str(result)) if result < 0 else f"data with the checksum {result:#x}"


class Script:
    def __init__(self, trial: Trial, disks: tuple[str, ...] = ("hda",)) -> None:
        self.trial, self.situation = trial, ""
        self.lines: list[str] = []
        self.rules: list[Callable[[], None]] = []
        self.results = Run()
        self.expected = {disk: bytearray(trial.random.randbytes(len(SCRATCH) * SECTOR_SIZE))
                         for disk in disks}
        self.last_writes: dict[tuple[str, int], str] = {}
        trial.claim_machine()
        for disk, data in self.expected.items():
            with open(trial.bench.folder / f"{disk}.img", "r+b") as image:
                image.seek(SCRATCH.start * SECTOR_SIZE)
                image.write(data)

    def add(self, *words: object) -> Callable[[], int]:
        """Returns a function that gives the line's result, once the script has run."""
        name = str(len(self.lines))
        self.lines.append(" ".join(map(str, words)))
        return lambda: self.results.number(name)

    def where(self, what: str) -> str:
        return f"{what}, {self.situation}" if self.situation else what

    def require(self, what: str, value: Callable[[], int], low: float, high: float | None = None) -> None:
        at = self.where(what)
        self.rules.append(lambda: self.trial.expect(at, value(), low) if high is None
                          else self.trial.between(at, value(), low, high))

    def require_data(self, what: str, result: Callable[[], int], expected: int) -> None:
        at = self.where(what)
        self.rules.append(lambda: self.trial.expect(at, described(result()), described(expected)))

    def place(self, count: int) -> tuple[int, int]:
        count = count or self.trial.random.randint(9, LARGEST_REQUEST // 2)
        return self.trial.random.randrange(len(SCRATCH) - count), count

    def read(self, count: int = 0, error: int = 0, prefix: str = "", disk: str = "hda") -> None:
        first, count = self.place(count)
        data = self.expected[disk][first * SECTOR_SIZE:(first + count) * SECTOR_SIZE]
        self.require_data(f"reading {count} sectors of {disk} from {SCRATCH[first]}",
                          self.add(f"{prefix}read", disk, SCRATCH[first], count), -error or checksum(data))

    def write(self, count: int = 0, error: int = 0, disk: str = "hda") -> None:
        """One that is to fail must do so before the drive hears of it."""
        (first, count), seed = self.place(count), self.trial.random.getrandbits(32)
        data, what = pattern(seed, count), f"writing {count} sectors of {disk} from {SCRATCH[first]}"
        result = self.add("write", disk, SCRATCH[first], count, seed)
        self.require_data(what, result, -error or checksum(data))
        if not error:
            self.expected[disk][first * SECTOR_SIZE:(first + count) * SECTOR_SIZE] = data
            self.last_writes |= {(disk, sector): self.where(what) for sector in range(first, first + count)}

    @property
    def transfers(self) -> list[Callable[..., None]]:
        return [self.read, self.write]

    def level(self, gauge: str, expected: int) -> None:
        self.require(gauge, self.statistic(gauge), expected)

    def statistic(self, name: str) -> Callable[[], int]:
        result = self.add("get", name)

        def value() -> int:
            if result() < 0:
                raise Failure.of(f"a line for {name} in /dev/kstat", "there is none")
            return result()
        return value

    def difference(self, what: str, before: Callable[[], int], after: Callable[[], int], low: float,
                   high: float | None = None) -> None:
        self.require(what, lambda: after() - before(), low, high)

    @contextlib.contextmanager
    def counting(self, **rises: int | tuple[int, int]) -> Iterator[None]:
        """A plain name is of a counter of `driver.`; in others, two underscores stand for the dot."""
        names = {key.replace("__", ".") if "__" in key else f"driver.{key}": rise
                 for key, rise in rises.items()}
        before = {name: self.statistic(name) for name in names}
        yield
        for name, rise in names.items():
            limits = rise if isinstance(rise, tuple) else (rise, None)
            self.difference(f"the rise in {name}", before[name], self.statistic(name), *limits)

    @contextlib.contextmanager
    def taking(self, least: int, most: int) -> Iterator[None]:
        start = self.add("clock")
        yield
        self.difference("the milliseconds that it took", start, self.add("clock"), least, most)

    def run(self) -> None:
        try:
            self.results = self.trial.case("disk", "script", input="\n".join(self.lines) + "\n")
        except Failure as failure:
            raise Failure(f"{failure}{self.last_lines()}", failure.kind) from None
        for rule in self.rules:
            rule()
        for disk, expected in self.expected.items():
            with open(self.trial.bench.folder / f"{disk}.img", "rb") as image:
                image.seek(SCRATCH.start * SECTOR_SIZE)
                for index, sector in enumerate(SCRATCH):
                    if image.read(SECTOR_SIZE) != expected[index * SECTOR_SIZE:(index + 1) * SECTOR_SIZE]:
                        origin = self.last_writes.get((disk, index), "before the test")
                        raise Failure.of(f"the data from {origin}", "other data",
                                         at=f"sector {sector} of {disk}, read on the host")

    def last_lines(self) -> str:
        """After a hang or a panic: how far the script had come."""
        guest = self.trial.bench.guest
        done = [int(name) for name, _ in guest.last_run.observed if name.isdecimal()] if guest else []
        stop = max(done, default=-1) + 2
        return "\nscript:   ... " + "; ".join(self.lines[max(stop - 6, 0):stop]) + " (which did not end)"
