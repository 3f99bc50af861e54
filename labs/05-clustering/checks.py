"""The host's half of lab 5's tests. They judge requests from /dev/diskwatch, and data from the disk."""

import errno
import itertools
import math
from collections.abc import Iterator

from metrixlib.disk import ROOT_OFFSET, SECTOR_SIZE
from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial
from metrixlib.ufs import SUPERBLOCK_OFFSET

from .layout import BLOCK, KB, PAGE, Layout, Request
from .script import LARGEST_KB, Scene, Script

PIO, DMA = 0, 2
SPARE_SHARE, SPARE_REQUESTS = 4, 6  # "few" is the fewest possible, a quarter more, and six
FURTHEST_AHEAD_KB = 256
SLOW_MS = 20
WAITED_US = 5000
FAILURES_ALLOWED = 20


def few(script: Script, scene: Scene, name: str, operation: str, start: int = 0, end: int = 0) -> None:
    """All of that part was moved in few requests, and no sector twice."""
    layout, what = script.layouts[name], f"{operation} requests for {name}, {scene.situation}"
    end = end or len(layout.data)
    fewest = layout.fewest_requests(scene.limit_kb, start, end)
    most = fewest + fewest // SPARE_SHARE + SPARE_REQUESTS
    count, moved = len(layout.own(scene.requests, operation)), layout.moved(scene.requests, operation)
    if count > most:
        raise Failure.of(f"at most {most}, as {fewest} would do", count, at=what)
    script.trial.expect(f"sectors that were moved twice by the {what}", len(moved) - len(set(moved)), 0)
    missed = {offset for offset in layout.sectors if start <= offset < end} - set(moved)
    script.trial.expect(f"sectors that were left out of the {what}", len(missed), 0)
    script.trial.remark(f"{what}: {count}; at most {most}")


def some_kb(trial: Trial, about: int) -> int:
    return about + trial.random.randrange(0, 128, BLOCK // KB)


def scattered_pages(trial: Trial, first: int, end: int, count: int) -> list[int]:
    """In no order, and no two within three pages of each other."""
    return trial.random.sample(range(first, end, 4), count)


# Reading

def large_reads(trial: Trial) -> None:
    script, scenes = Script(trial), []
    name = script.create("plain", 1024)
    script.add("set cluster.read_ahead 0")
    for mode in PIO, DMA:
        start = trial.random.randrange(1, 4) * 128 * KB
        script.situation = f"in calls of 128 KB with cluster.read_ahead=0 and ide.dma={mode}"
        script.add("set ide.dma", mode)
        script.drop()
        script.read(name, start, 512 * KB, 128 * KB)
        script.add("sleep 50")
        scenes.append((script.watch(), start, start + 512 * KB))
    script.run()
    for scene, start, end in scenes:
        few(script, scene, name, "read", start, end)
        extra = [at for at in script.layouts[name].moved(scene.requests, "read") if not start <= at < end]
        trial.expect(f"sectors that were read unasked, {scene.situation}", len(extra), 0)


def read_ahead(trial: Trial) -> None:
    script, scenes = Script(trial), []
    name = script.create("plain", some_kb(trial, 768))
    for unit, start in (PAGE, 0), (1000, 0), (PAGE, trial.random.randrange(20, 60) * PAGE):
        script.situation = f"in calls of {unit} bytes from {start} on"
        script.drop()
        script.read(name, start, unit=unit)
        scenes.append((script.watch(), start))
    script.run()
    for scene, start in scenes:
        few(script, scene, name, "read", start)


def two_files(trial: Trial) -> None:
    script = Script(trial)
    names = [script.create(name, 512) for name in ("first", "second")]
    script.situation = "while two files are read by turns"
    script.drop()
    for offset in range(0, 512 * KB, BLOCK):
        for name in names:
            script.read(name, offset, BLOCK)
    scene = script.watch()
    script.run()
    for name in names:
        few(script, scene, name, "read")


def overlap(trial: Trial) -> None:
    script, unit, warm_up = Script(trial), 16 * KB, 256 * KB
    name = script.create("plain", 1024)
    script.drop()
    script.slow_disk(SLOW_MS)
    times = script.read(name, unit=unit, pause_ms=SLOW_MS)
    script.run()
    trial.between(f"calls that waited for a slow disk, of the last 48 that read 16 KB every {SLOW_MS} ms",
                  sum(time > WAITED_US for time in times()[warm_up // unit:]), 0, 2)


def restraint(trial: Trial) -> None:
    script, asked = Script(trial), some_kb(trial, 256) * KB
    name, pages = script.create("plain", 2048), 2048 * KB // PAGE
    script.drop()
    script.read(name, 0, asked)
    script.add("sleep 200")
    stopped, scenes = script.watch(), []
    for situation, chosen in (("at random, after reading in order", scattered_pages(trial, 200, pages, 40)),
                              ("at random", scattered_pages(trial, 8, pages, 40)),
                              ("backwards", list(range(pages - 100, pages - 180, -2)))):
        script.situation = f"when 40 pages are read {situation}"
        for page in chosen:
            script.read(name, page * PAGE, PAGE)
        script.add("sleep 50")
        scenes.append(script.watch())
        script.drop()
    script.run()
    layout = script.layouts[name]
    trial.between("the KB that were read beyond the place where a sequential reader stopped",
                  (max(layout.moved(stopped.requests, "read"), default=0) + SECTOR_SIZE - asked) / KB,
                  0, FURTHEST_AHEAD_KB)
    for scene in scenes:
        trial.between(f"the pages that come from the disk {scene.situation}",
                      len(layout.moved(scene.requests, "read")) * SECTOR_SIZE / PAGE, 40, 50)


def read_all_ways(script: Script, name: str) -> None:
    for unit in PAGE, 200 * KB:
        script.situation = f"in calls of {unit} bytes"
        script.drop()
        script.read(name, unit=unit)
        script.watch()


def scattered(trial: Trial) -> None:
    script = Script(trial)
    read_all_ways(script, script.create_scattered("scattered", 512))
    script.run()


def create_small_files(script: Script) -> list[str]:
    """Their tails share blocks. Each ends inside a sector, the rest of which is junk on the disk."""
    chance, names = script.trial.random, [f"small{number}" for number in range(8)]
    for name in names:
        size = chance.randint(0, 5) * BLOCK + chance.choice([0, 1, 2, 4, 5]) * KB + SECTOR_SIZE
        script.write(name, 0, size)
        script.fsync(name)
        script.truncate(name, size - chance.randrange(4, SECTOR_SIZE, 4))
    return names


def holes_and_tails(trial: Trial) -> None:
    script = Script(trial)
    # A hole's address is 0, and the unused sectors there would pass for a hole.
    with open(trial.bench.folder / "hda.img", "r+b") as image:
        image.seek(ROOT_OFFSET)
        image.write(trial.random.randbytes(SUPERBLOCK_OFFSET))
    names = create_small_files(script)
    read_all_ways(script, script.create_scattered("sparse", 512, holes=True))
    script.situation = ""
    script.add("set memory.runs 0")  # for pages that have just been used
    script.drop()
    for name in names:
        script.read(name, unit=LARGEST_KB * KB)
        script.map_last_page(name)
    script.watch()
    script.run()


def newer_data(trial: Trial) -> None:
    script = Script(trial)
    name = script.create("plain", 512)
    for unit in PAGE, 128 * KB:
        script.situation = f"in calls of {unit} bytes, with some of its pages dirty"
        script.drop()
        for page in scattered_pages(trial, 2, 128, 16):
            within, length = trial.random.choice([(0, PAGE), (trial.random.randrange(0, 3000, 4), 600)])
            script.write(name, page * PAGE + within, length)
        script.read(name, unit=unit)
    script.run()


def under_way(trial: Trial) -> None:
    """Each step starts while a slow disk still owes what was read ahead."""
    script, asked = Script(trial), 200 * KB
    names = [script.create(name, 512) for name in ("written", "truncated", "removed", "shared")]

    def begin(name: str) -> str:
        script.slow_disk(0)
        script.drop()
        script.slow_disk(SLOW_MS)
        script.situation = f"which was {name} during read-ahead"
        script.read(name, 0, asked)
        return name

    begin(names[0])
    for offset in range(asked + 100 * KB, asked, -3 * PAGE):
        script.write(names[0], offset, PAGE)
    script.read(names[0])
    script.truncate(begin(names[1]), asked + 20 * KB + 100)
    script.truncate(names[1], 512 * KB)
    script.read(names[1])
    script.remove(begin(names[2]))
    script.read(script.create("heir", 512))
    begin(names[3])
    for unit in PAGE, 3000, 24 * KB, 128 * KB:
        script.read(names[3], unit=unit, prefix="& ")
    script.add("wait")
    script.run()


def read_errors(trial: Trial) -> None:
    script, scenes = Script(trial), []
    name = script.create("plain", 512)
    script.run()
    layout = script.layouts[name]
    for unit, delay, place in (PAGE, 0, 0), (PAGE, 10, trial.random.randint(1, 14)), (128 * KB, 10, 15):
        page = trial.random.randint(3, 6) * 16 + place
        script.situation = f"in calls of {unit} bytes, with a bad sector in page {page}"
        script.drop()
        script.add("set watch.bad_sector", layout.sectors[page * PAGE] + trial.random.randrange(8))
        script.slow_disk(delay)
        script.read(name, unit=unit, bad_page=page)
        scenes.append(script.watch())
        script.situation = f"once the bad sector in page {page} is good again"
        script.add("set watch.bad_sector 0")
        script.read(name)
        script.slow_disk(0)
    script.run()
    for scene in scenes:
        trial.between(f"requests that failed, {scene.situation}", sum(each.failed for each in scene.requests),
                      1, FAILURES_ALLOWED)


# Writing

def write_clusters(trial: Trial) -> None:
    script, scenes = Script(trial), []
    for mode in PIO, DMA:
        script.situation = f"at an fsync with ide.dma={mode}"
        script.add("set ide.dma", mode)
        script.drop()
        name = f"new{mode}"
        script.write(name, 0, some_kb(trial, 512) * KB, BLOCK)
        script.fsync(name)
        scenes.append((script.watch(), name))
    script.run()
    for scene, name in scenes:
        few(script, scene, name, "write")


def write_behind(trial: Trial) -> None:
    script, scenes, size = Script(trial), [], 768 * KB
    name = script.create("plain", size // KB)
    script.drop()
    for situation, pages in (("backwards", range(size // PAGE)[::-1]),
                             ("in no order", trial.random.sample(range(size // PAGE), size // PAGE))):
        script.situation = f"at a sync, after its pages were dirtied {situation}"
        for page in pages:
            script.write(name, page * PAGE, PAGE)
        script.add("sync")
        scenes.append(script.watch())
    script.situation = "with flusher.dirty_limit=128"
    script.add("set flusher.dirty_limit 128")
    script.write(name, 0, size, PAGE)
    script.fsync(name)
    scenes.append(script.watch())
    script.run()
    for scene in scenes:
        few(script, scene, name, "write")


def limit(trial: Trial) -> None:
    script, scenes = Script(trial), []
    name = script.create("plain", 512)
    script.drop()
    for kilobytes in 4, 8, 16, trial.random.choice([24, 40, 48]), 32:
        script.situation = f"with cluster.limit={kilobytes}"
        script.limit(kilobytes)
        script.read(name, unit=trial.random.choice([PAGE, 128 * KB]))
        script.write(name, 0, 512 * KB)
        script.fsync(name)
        scenes.append(script.watch())
        script.drop()
    script.run()
    for scene in scenes:
        for operation in "read", "write":
            few(script, scene, name, operation)
    trial.remarks.clear()


def write_layout(trial: Trial) -> None:
    script = Script(trial)
    names = [*create_small_files(script), script.create_scattered("scattered", 384)]
    script.drop()
    script.situation = "when it is new"
    script.fsync(script.create_scattered("sparse", 384, holes=True))
    script.watch()
    script.situation = "when it is overwritten"
    for name in names:
        script.write(name, 0, len(script.model[name]))
        script.fsync(name)
    script.watch()
    script.run()


def partly_dirty(trial: Trial) -> None:
    script, dirtied = Script(trial), set()
    name = script.create("plain", 512)
    script.drop()
    script.read(name)
    for page in range(128):
        if trial.random.random() < 0.8:
            start, end = sorted(trial.random.sample(range(0, PAGE + 1, 4), 2))
            start, end = trial.random.choice([(0, PAGE), (0, end), (start, PAGE), (start, end)])
            script.write(name, page * PAGE + start, end - start)
            dirtied.add(page)
    script.fsync(name)
    scene = script.watch()
    script.run()
    written = {offset // PAGE for offset in script.layouts[name].moved(scene.requests, "write")}
    trial.expect("clean pages that were written", sorted(written - dirtied), [])


def write_with_flusher(script: Script, name: str, size: int) -> None:
    """Writes just so much that the flusher starts on it. A slow disk is still at that afterwards."""
    script.add("set flusher.dirty_limit", 2 * size // PAGE - 8)
    script.write(name, 0, size)
    script.add("sleep 10")
    script.add("set flusher.dirty_limit 1024")


def dirtied_again(trial: Trial) -> None:
    script, size = Script(trial), 256 * KB
    name = script.create("plain", size // KB)
    script.drop()
    script.slow_disk(100)
    write_with_flusher(script, name, size)
    script.watch()
    script.write(name, 0, size)
    script.fsync(name)
    after = script.watch()
    script.run()
    layout = script.layouts[name]
    trial.expect("sectors that changed while they were being written, and were not written again",
                 len(set(layout.sectors) - set(layout.moved(after.requests, "write"))), 0)


def synced_scenes(script: Script, new: bool) -> Iterator[tuple[Layout, Scene]]:
    """Each is the writing of 512 KB to a slow disk, up to the return of an fsync or a sync."""
    size, name = 512 * KB, "plain"
    for call, helped in itertools.product(("fsync", "sync"), (False, True)):
        script.situation = f"at the return of {call}" + ", when the flusher had begun the work" * helped
        script.create(name, size // KB)
        if new:
            script.truncate(name, 0)
        script.drop()
        script.slow_disk(SLOW_MS)
        if helped:
            write_with_flusher(script, name, size)
        else:
            script.write(name, 0, size)
        if call == "fsync":
            script.fsync(name)
        else:
            script.add("sync")
        scene = script.watch()
        script.run()
        yield script.layouts[name], scene


def flushed_between(scene: Scene, earlier: list[Request], later: float) -> bool:
    last = max((each.ended for each in earlier), default=math.inf)
    return any(each.operation == "flush" and last < each.started and each.ended < later
               for each in scene.requests)


def durable(trial: Trial) -> None:
    for layout, scene in synced_scenes(Script(trial), new=False):
        writes = layout.own(scene.requests, "write")
        written = layout.moved([each for each in writes if each.ended < math.inf], "write")
        trial.expect(f"the file's sectors that are not yet written, {scene.situation}",
                     len(set(layout.sectors) - set(written)), 0)
        if not flushed_between(scene, writes, math.inf):
            raise Failure.of("a flush that started after the last write of the data had ended, and has ended",
                             "there is none", at=scene.situation)


def order(trial: Trial) -> None:
    for layout, scene in synced_scenes(Script(trial), new=True):
        earlier, their_name = layout.own(scene.requests, "write"), "data"
        for name, sector in ("indirect block", layout.indirect_sector), ("inode", layout.inode_sector):
            last = [each for each in scene.requests
                    if each.operation == "write" and sector in each.sectors][-1:]
            if not last or not flushed_between(scene, earlier, last[0].started):
                raise Failure.of(f"the {their_name} written, then a flush, and then the {name} written",
                                 "no flush lies between them" if last else f"the {name} is not written",
                                 at=f"a new file's requests, {scene.situation}")
            earlier, their_name = last, name


def write_errors(trial: Trial) -> None:
    script, size = Script(trial), 256 * KB
    name = script.create("plain", size // KB)
    script.run()
    layout = script.layouts[name]
    for delay, page in (0, 32), (SLOW_MS, trial.random.randint(33, 46)), (SLOW_MS, 63):
        script.situation = f"with a bad sector in page {page}"
        script.drop()
        script.add("set watch.bad_sector", layout.sectors[page * PAGE] + trial.random.randrange(8))
        script.slow_disk(delay)
        script.write(name, 0, size)
        script.fsync(name, errno.EIO)
        script.add("set watch.bad_sector 0")
        script.situation = f"once the bad sector in page {page} is good again"
        script.fsync(name)
        scene = script.watch()
        script.run()
        writes = layout.own(scene.requests, "write")
        for failed, later in itertools.product((each for each in writes if each.failed), writes):
            pages = layout.pages(later)
            if later.started > failed.ended and len(pages) > 1 and pages & layout.pages(failed):
                raise Failure.of("each of its pages is next written alone", later,
                                 at=f"after {failed} failed")


# The whole

def small_machine(trial: Trial) -> None:
    trial.start(megabytes=4)
    script, size, names = Script(trial), 1536 * KB, ["first", "second", "third"]
    for name in names:
        script.write(name, 0, size, 16 * KB, prefix="& ")
    script.add("wait")
    script.drop()
    for name in names:
        script.read(name, unit=16 * KB, prefix="& ")
    script.add("wait")
    scene = script.watch()
    script.run()
    read = sum(len(script.layouts[name].moved(scene.requests, "read")) for name in names) * SECTOR_SIZE
    trial.between("the KB that come from the disk, when three programs in 4 MB read 4608 KB", read / KB,
                  3 * size / KB, 3 * size / KB * 1.25)


def speed(trial: Trial, operation: str, at_most: float) -> None:
    script, size, unit = Script(trial), 2048 * KB, LARGEST_KB * KB
    name = script.create("plain", size // KB)
    script.add("set watch.drive 0")
    script.add("set ide.dma", DMA)
    script.drop()
    raw, file = script.add("time read /dev/hda", size, unit), script.add("time", operation, name, size, unit)
    if operation == "write":
        script.model[name] = bytearray(size)
    script.run()
    trial.ratio(f"the time to {operation} 2 MB of a file by DMA, against a read of the disk itself",
                script.results.ticks(str(file)), script.results.ticks(str(raw)), at_most=at_most)
