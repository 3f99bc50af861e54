"""The host's half of lab 2's tests. Each writes a script, whose every answer script.py checks."""

import errno
from dataclasses import replace

from metrixlib.grading.trial import Trial
from metrixlib.tree import regular

from .script import LONGEST_NAME, File, Script, Values

LARGE = 600
SMALL = 20
ROUNDS = 30
LONGEST_CACHED = 31
LARGEST_SIZE = 4096
SLACK = 4  # reading the counters makes lookups of its own
PAGE_KB = 4
HITS, NEGATIVE_HITS, MISSES = "namecache.hits", "namecache.negative_hits", "namecache.misses"
SCANS, ENTRIES, SIZE = "dir.scans", "namecache.entries", "namecache.size"
ENABLED, NEGATIVE, OFFSET = "namecache.enabled", "namecache.negative", "dir.remember_offset"

Readings = tuple[Values, Values]


def rise(readings: Readings, counter: str) -> int:
    return (readings[1][counter] - readings[0][counter]) % 2**32


def expect_rises(trial: Trial, when: str, readings: Readings, rises: dict[str, int]) -> None:
    for counter, least in rises.items():
        trial.between(f"the rise in {counter} {when}", rise(readings, counter), least, least + SLACK)


# Step 1


def step_one_alone(script: Script) -> None:
    for knob in sorted({ENABLED, "dir.hash"} & script.trial.kstat().keys()):
        script.knob(knob, 0)


def offset(trial: Trial) -> None:
    script, count = Script(trial), trial.random.randint(250, 300)
    script.fill(count)
    step_one_alone(script)
    remembered = script.time_listing("on")
    script.knob(OFFSET, 0)
    forgotten = script.time_listing("off")
    script.play()
    trial.expect(f"the default of {OFFSET}", remembered[0][OFFSET], 1)
    when = f"in a pass over {count} names"
    expect_rises(trial, when, remembered, {SCANS: count})
    trial.between(f"entries examined for each name {when}",
                  rise(remembered, "dir.entries_scanned") / count, 1, 32)
    trial.between(f"the rise in dir.offset_hits {when}", rise(remembered, "dir.offset_hits"), count * 0.8,
                  count + SLACK)
    when += f", with {OFFSET}=0"
    trial.between(f"entries examined for each name {when}", rise(forgotten, "dir.entries_scanned") / count,
                  count / 2, count)
    trial.expect(f"the rise in dir.offset_hits {when}", rise(forgotten, "dir.offset_hits"), 0)


def wrap(trial: Trial) -> None:
    script = Script(trial)
    step_one_alone(script)
    names = script.fill(90, files=7)
    script.look(*reversed(names), *trial.random.sample(names, 40), times=1)
    # The ends of the directory lie in different chunks, so every other search wraps round.
    script.look(names[-1], times=1)
    ends = script.counted([names[0], names[-1]], times=ROUNDS)
    absent = script.counted(script.names(ROUNDS))
    # Removing an entry merges it with the one before, and a new name of another length is cut from the gap.
    for index in trial.random.sample(range(8, len(names) - 1), 25):
        before, name, after = names[index - 1:index + 2]
        script.look(before, name, times=1)
        script.remove(name)
        script.link(names[0], new := script.name(trial.random.randint(3, 30)))
        script.look(after, name, new, before, times=1)
        script.add("create", names[1], 0, gives=-errno.EEXIST)
    script.play()
    when = f"when the first name and the last are looked up by turns, {ROUNDS} times each"
    expect_rises(trial, when, ends, {SCANS: 2 * ROUNDS})
    trial.between(f"the rise in dir.offset_hits {when}", rise(ends, "dir.offset_hits"), 0, ROUNDS + SLACK)
    when = f"in searches for {ROUNDS} absent names, among {len(names)}"
    expect_rises(trial, when, absent, {SCANS: ROUNDS, "dir.offset_hits": 0})
    trial.between(f"entries examined by each, {when}", rise(absent, "dir.entries_scanned") / ROUNDS,
                  len(names), 1.5 * len(names))


def listing_speed(trial: Trial, at_most: float) -> None:
    script = Script(trial)
    for timer, count in ("small", SMALL), ("large", LARGE):
        script.mkdir(timer)
        script.chdir(timer)
        first = script.fill(count)[0]
        script.link(first, twin := f"../{script.name()}")
        for _ in range(3):
            script.drop_caches()
            script.look(twin)  # loads the inode, by a name that is not in the listing
            script.time_listing(timer)
        script.chdir("..")
    run = script.play()
    trial.ratio(f"a first pass over {LARGE} names, against one over {SMALL}, for each name",
                run.ticks("large") / LARGE, run.ticks("small") / SMALL, at_most)


# Hits


def hits(trial: Trial, at_most: float) -> None:
    script = Script(trial)
    names = script.fill(LARGE, files=5)
    script.mkdir(directory := script.name())
    inner = [f"{directory}/{script.name(length)}" for length in range(1, LONGEST_CACHED + 1, 3)]
    script.create(*inner)
    sample = trial.random.sample(names[LARGE // 3:], 40)
    script.drop_caches()
    first = script.counted(sample)
    script.look(*inner, times=1)
    script.play()

    later = script.counted(sample + inner)
    script.time("hit", sample)
    script.knob(ENABLED, 0)
    script.knob(OFFSET, 0)
    script.time("search", sample, laps=2)
    run = script.play()
    expect_rises(trial, f"in {len(sample)} lookups after memory.drop_caches", first,
                 {MISSES: len(sample), SCANS: len(sample), HITS: 0})
    lookups = len(sample) + 2 * len(inner)
    expect_rises(trial, f"when another process repeats {lookups} lookups", later,
                 {HITS: lookups, SCANS: 0, MISSES: 0})
    trial.ratio("a hit, against a search", run.ticks("hit"), run.ticks("search"), at_most)


def negative(trial: Trial) -> None:
    script = Script(trial)
    script.fill(SMALL)
    names = [script.name(trial.random.randint(3, LONGEST_CACHED)) for _ in range(40)]
    names.append(script.name(LONGEST_CACHED))
    first, later = script.counted(names), script.counted(names)
    script.play()
    expect_rises(trial, f"in {len(names)} lookups of new, absent names", first,
                 {MISSES: len(names), SCANS: len(names), NEGATIVE_HITS: 0})
    expect_rises(trial, f"when {len(names)} absent names are looked up again", later,
                 {NEGATIVE_HITS: len(names), SCANS: 0, HITS: 0, MISSES: 0})


def kept(trial: Trial) -> None:
    script = Script(trial)
    script.mkdir(directory := script.name())
    known = [*script.fill(SMALL), *script.names(SMALL), *(f"{directory}/{name}" for name in script.names(5))]
    script.look(*known)
    # Changes to other names, also to the same names in another directory, and calls that fail.
    first, second, third = script.names(3)
    script.create(first, twin := f"{directory}/{known[0]}")
    script.mkdir(third)
    script.rename(first, second)
    script.rename(third, f"{directory}/{third}")
    script.rename(twin, f"{directory}/{known[1]}")
    script.remove(second)
    script.remove(f"{directory}/{third}")
    after_changes = script.counted(known)
    forgetting = script.kstat()
    for name in known[2:SMALL]:
        script.remove(name)
    forgotten = script.kstat()

    # Whether or not the files' vnodes are in memory, each lookup counts once.
    script.knob("vnode.limit", 1)
    script.create(*(files := script.names(SMALL)))
    evicted = script.counted(files, times=3)
    script.play()
    expect_rises(trial, f"in lookups of {len(known)} cached names, after changes to others", after_changes,
                 {SCANS: 0})
    trial.expect("the rise in namecache.evictions as names are removed",
                 rise((forgetting, forgotten), "namecache.evictions"), 0)
    when = f"in {3 * SMALL} lookups of present names, with vnode.limit=1"
    trial.between(f"the rise in hits and misses together {when}", rise(evicted, HITS) + rise(evicted, MISSES),
                  3 * SMALL, 3 * SMALL + SLACK)
    expect_rises(trial, when, evicted, {NEGATIVE_HITS: 0, SCANS: max(rise(evicted, MISSES) - SLACK // 2, 0)})


def hit_speed(trial: Trial, at_most: float) -> None:
    script = Script(trial)
    script.knob(SIZE, 2048)
    for size, count in ("few", 10), ("many", 500):
        script.mkdir(size)
        script.chdir(size)
        kinds = {"present": script.fill(count), "absent": script.names(count)}
        script.drop_caches()
        for timed in False, True:
            for kind, names in kinds.items():
                script.time(f"{size}-{kind}" if timed else "filling", trial.random.sample(names, count),
                            laps=3 if timed else 1)
        script.chdir("..")
    run = script.play()
    for kind in kinds:
        trial.ratio(f"a hit among 500 {kind} names, against one among 10", run.ticks(f"many-{kind}") / 500,
                    run.ticks(f"few-{kind}") / 10, at_most)


# Old answers


def unlink(trial: Trial) -> None:
    script = Script(trial)
    first, second, alone, successor = script.names(4)
    script.create(first, alone)
    script.link(first, second)
    script.add("open", first)
    for name in first, second, alone:
        script.look(first, second, alone)
        script.add("rmdir", name, gives=-errno.ENOTDIR)
        script.look(name)
        script.remove(name)
        script.look(name)
    script.create(successor)
    script.look(first, second, alone, successor)
    script.play()


def rmdir(trial: Trial) -> None:
    script = Script(trial)
    for held in True, False:
        directory, name = script.names(2)
        script.mkdir(directory)
        script.create(inner := f"{directory}/{name}")
        script.look(inner)
        script.add("rmdir", directory, gives=-errno.ENOTEMPTY)
        script.look(inner)
        script.remove(inner)
        if held:
            script.add("open", directory)
        script.remove(directory)
        script.look(directory, inner)
    script.mkdir(directory := script.name())
    script.chdir(directory)
    script.look("..", f"../{directory}")
    script.remove(f"../{directory}")
    script.look("..", name)
    script.play()


def rename(trial: Trial) -> None:
    script = Script(trial)
    script.mkdir(directory := script.name())
    for call in "create", "mkdir":
        paths = [*script.names(2), f"{directory}/{script.name()}"]
        script.create(paths[0], call=call)
        for old, new in zip(paths, paths[1:] + paths):
            script.look(*paths)
            script.rename(old, new)
            script.look(old, new)
    script.add("rename", directory, paths[2], gives=-errno.EINVAL)
    script.look(directory, paths[2])
    script.play()


def rename_over(trial: Trial) -> None:
    script = Script(trial)
    script.mkdir(directory := script.name())
    for call, place in ("create", "."), ("create", directory), ("mkdir", "."), ("mkdir", directory):
        old, new = script.name(), f"{place}/{script.name()}"
        script.create(old, new, call=call)
        script.look(old, new)
        if place == ".":
            script.add("open", new)
        script.rename(old, new)
        script.look(new, old)
    # Renaming a file to another of its own names leaves both.
    first, second = script.fill(2)
    script.look(first, second)
    script.rename(first, second)
    script.look(first, second)
    script.play()


def created(trial: Trial) -> None:
    script = Script(trial)
    script.create(original := script.name())
    name = script.name()
    for call in trial.random.sample(["create", "mkdir", "mknod", "symlink", "link"], 5):
        script.look(name)
        if call == "link":
            script.link(original, name)
        else:
            script.create(name, call=call)
        script.look(name)
        script.add("create", name, 0, gives=-errno.EEXIST)
        script.remove(name)
    script.add("link", ".", name, gives=-errno.EPERM)
    script.look(name)
    script.play()


def dot_dot(trial: Trial) -> None:
    script = Script(trial)
    first, second, moved = script.names(3)
    script.mkdir(first, second, f"{first}/{moved}", f"{second}/{moved}")
    script.look(f"{first}/{moved}/..", f"{second}/{moved}/..")
    script.rename(f"{first}/{moved}", f"{second}/{moved}")
    script.look(f"{second}/{moved}/..")
    script.chdir(f"{second}/{moved}")
    script.rename(f"../{moved}", f"../../{moved}")
    script.look("..", f"../{first}")
    script.play()


def reuse(trial: Trial) -> None:
    script = Script(trial)
    parents, (child, name) = script.names(8), script.names(2)
    script.mkdir(*parents)
    # Each new directory may get the inode, and the vnode's memory, of the one that was just removed.
    for parent in parents:
        script.mkdir(path := f"{parent}/{child}")
        script.look(f"{path}/..", f"{path}/{name}")
        script.remove(path)
    # With so few vnodes, the memory of one is used for another while its names may still be cached.
    script.knob("vnode.limit", 1)
    script.create(*(f"{parent}/{name}" for parent in parents[2:]))
    for _ in range(5):
        script.look(*(f"{parent}/{name}" for parent in trial.random.sample(parents, len(parents))), times=1)
    script.play()


class SecondDisk:
    """A machine whose second disk has one file, which a script can rename behind the kernel's back."""

    def __init__(self, script: Script) -> None:
        self.script, self.name, self.point = script, script.name(12), script.name()
        self.root = File(0, {self.name: File(1000)})
        script.trial.start(disk={f"/{self.name}": replace(regular(b""), gid=1000)})
        with script.trial.volume(second=True) as volume:
            self.offset = volume.read(0, volume.size).index(self.name.encode())
        script.mkdir(self.point)
        self.covered = script.file(self.point)
        self.root.entries[".."] = script.top

    def mount(self, options: str) -> None:
        self.script.add("mount", self.point, options)
        self.covered.mounted = self.root

    def unmount(self) -> None:
        self.script.add("umount", self.point)
        self.covered.mounted = None

    def choose_new_name(self) -> list[str]:
        """Returns the paths of the old name and the new, having looked both up."""
        old, self.name = self.name, self.script.name(12)
        paths = [f"{self.point}/{old}", f"{self.point}/{self.name}"]
        self.script.look(*paths)
        return paths

    def overwrite(self, paths: list[str]) -> None:
        old, new = (path.split("/")[-1] for path in paths)
        self.script.add("overwrite", self.offset, new)
        self.root.entries[new] = self.root.entries.pop(old)


def mounts(trial: Trial) -> None:
    disk = SecondDisk(script := Script(trial))
    script.create(hidden := f"{disk.point}/{script.name()}")
    # "tmp" is in the root of the first volume, which has the same inode number as the root of the second.
    seen = [disk.point, hidden, f"{disk.point}/{disk.name}", f"{disk.point}/tmp", f"{disk.point}/.."]
    for _ in range(3):
        script.look(*seen)
        disk.mount("rw")
        script.look(*seen)
        paths = disk.choose_new_name()
        disk.unmount()
        disk.overwrite(paths)
        seen += paths
    script.play()


def remount(trial: Trial) -> None:
    disk = SecondDisk(script := Script(trial))
    disk.mount("ro")
    for options in "remount,ro", "remount,rw":
        disk.overwrite(paths := disk.choose_new_name())
        disk.mount(options)
        script.look(*paths)
    script.play()


def permission(trial: Trial) -> None:
    script = Script(trial)
    directory, present, absent = script.names(3)
    script.mkdir(directory)
    script.create(f"{directory}/{present}")
    answers = {f"{directory}/{present}": script.last_tag, f"{directory}/{absent}": -errno.ENOENT}
    for mode in "700", "711", "744", "755":
        script.add("chmod", directory, mode)
        script.look(*answers)
        for path, answer in answers.items():
            script.add("stranger", path, gives=answer if int(mode, 8) & 1 else -errno.EACCES)
        script.look(*answers)
    script.play()


def long_names(trial: Trial) -> None:
    script = Script(trial)
    for length in 7, 14, 15, 30, 31, 32, trial.random.randint(33, 62), 63, 64, 128, LONGEST_NAME - 2:
        stem = script.name(length)
        # The endings are chosen to collide under the usual hashes: a sum, and multiplying by 31 or 33.
        twins = [stem + ending for ending in ("an", "bO", "bM", "na")]
        script.create(*twins[:3], f"{stem}a")
        script.look(*twins, f"{stem}a", f"{stem}b", stem, stem.upper())
    script.create(longest := script.name(LONGEST_NAME))
    script.look(longest, longest + "a", longest[:-1])
    script.create(short := script.name())
    script.look(short, short + "a" * 256)  # its length is the same in one byte
    script.play()
    trial.case("names", "similar")


# Room


def eviction(trial: Trial) -> None:
    script, size = Script(trial), trial.random.randint(40, 70)
    present = script.fill(size)
    script.mkdir(empty := script.name())
    script.drop_caches()
    before = script.kstat()
    script.add("flood", f"{empty}/{script.name()}", 20000, gives=20000)
    flooded = script.kstat()
    script.knob(SIZE, size)
    lowered = script.kstat()
    filling = script.counted(present + script.names(2 * size))
    script.look(*(latest := script.names(size // 4)), times=3)
    again = script.counted(latest)
    script.knob(SIZE, LARGEST_SIZE)
    script.add("flood", f"{empty}/{script.name()}", LARGEST_SIZE + 100, gives=LARGEST_SIZE + 100)
    largest = script.kstat()
    script.play()
    trial.expect(f"{ENTRIES} after more names than {SIZE}={LARGEST_SIZE}", largest[ENTRIES], LARGEST_SIZE)
    trial.between("KB of memory that 20,000 names took",
                  max(before["memory.free"] - flooded["memory.free"], 0) * PAGE_KB, 0, 511)
    trial.between(f"{ENTRIES} after 20,000 names", flooded[ENTRIES], 1, flooded[SIZE])
    trial.between(f"{ENTRIES} once {SIZE} is lowered to {size}", lowered[ENTRIES], 0, size)
    when = f"after {3 * size} names, with {SIZE}={size}"
    trial.expect(f"{ENTRIES} {when}", filling[1][ENTRIES], size)
    trial.between(f"the rise in namecache.evictions {when}", rise(filling, "namecache.evictions"),
                  2 * size - SLACK, 3 * size + SLACK)
    expect_rises(trial, f"when {len(latest)} names that came to a full cache are looked up again",
                 again, {SCANS: 0})


def replacement(trial: Trial) -> None:
    script, count, rounds = Script(trial), trial.random.randint(16, 24), 12
    used = script.fill(count)
    script.knob(SIZE, 4 * count)
    for _ in "settling", "counting":
        readings = script.counted(path for name in used * rounds for path in (name, script.name()))
    script.play()
    share = min(100 * rise(readings, HITS) / (count * rounds), 100)
    trial.between(f"the percentage of hits on {count} names in use, with {SIZE}={4 * count}", share, 90, 100)


def unpinned(trial: Trial) -> None:
    script, limit = Script(trial), 20
    directories = script.names(15)
    paths = [f"{directory}/{script.name()}" for directory in directories]
    script.drop_caches()
    before = script.kstat()
    script.knob("vnode.limit", limit)
    script.mkdir(*directories)
    script.create(*paths)
    script.look(*paths, *(f"{directory}/{script.name()}" for directory in directories))
    after = script.kstat()
    script.add("free_inodes")
    script.create(*(doomed := script.names(5)))
    script.look(*doomed)
    for name in doomed:
        script.remove(name)
    script.add("inodes_lost")
    script.play()
    trial.expect("vnode.active after 30 files are looked up", after["vnode.active"], before["vnode.active"])
    trial.between(f"vnode.cached with vnode.limit={limit}", after["vnode.cached"], 0, limit)


def knobs(trial: Trial) -> None:
    script, count = Script(trial), SMALL
    defaults = script.kstat()
    for knob, value in (ENABLED, 2), (NEGATIVE, 2), (OFFSET, 2), (SIZE, 0):
        script.knob(knob, value, errno.ERANGE)
    present, absent = script.fill(count), script.names(count)
    off = {}
    for knob in ENABLED, NEGATIVE:
        script.look(*present, *absent)
        script.knob(knob, 0)
        script.look(*present, times=1)
        off[knob] = script.counted(present + absent)
        # What changes while a knob is off must be known when it is on again.
        script.rename(present[0], absent[0])
        script.knob(knob, 1)
        script.look(present[0], absent[0])
        present[0], absent[0] = absent[0], present[0]
    for size in 1, 4096:
        script.knob(SIZE, size)
        script.look(*present, *absent)
    script.drop_caches()
    dropped = script.kstat()
    script.play()
    for knob in ENABLED, NEGATIVE:
        trial.expect(f"the default of {knob}", defaults[knob], 1)
    trial.between(f"the default of {SIZE}", defaults[SIZE], 1024, 2**32)
    when = f"in lookups of {count} present and {count} absent names, with"
    expect_rises(trial, f"{when} {ENABLED}=0", off[ENABLED], {SCANS: 2 * count, HITS: 0, NEGATIVE_HITS: 0})
    expect_rises(trial, f"{when} {NEGATIVE}=0", off[NEGATIVE], {SCANS: count, HITS: count, NEGATIVE_HITS: 0})
    trial.between(f"{ENTRIES} after memory.drop_caches", dropped[ENTRIES], 0, SLACK)


def boot_line(trial: Trial) -> None:
    script, size = Script(trial), trial.random.randint(5, 15)
    trial.start(megabytes=4)
    trial.between(f"the default of {SIZE}, with 4 MB of memory", trial.counter(SIZE), 1024, 2**32)
    trial.start(options=[f"{SIZE}={size}", f"{NEGATIVE}=0", f"{OFFSET}=0"])
    present = script.fill(SMALL)
    script.look(*present)
    absent, full = script.counted(script.names(1), times=SMALL), script.kstat()
    script.play()
    trial.expect(f"{ENTRIES} after a boot with {SIZE}={size}, and {SMALL} names", full[ENTRIES], size)
    trial.expect(f"dir.offset_hits after a boot with {OFFSET}=0", full["dir.offset_hits"], 0)
    expect_rises(trial, f"in {SMALL} lookups of an absent name, after a boot with {NEGATIVE}=0", absent,
                 {SCANS: SMALL})
    trial.start(options=[f"{ENABLED}=0"])
    trial.expect(f"{HITS} after a boot with {ENABLED}=0", trial.counter(HITS), 0)


# Error paths


def failures(trial: Trial) -> None:
    trial.start(disk={}, disk_megabytes=1)
    for case in "no_memory", "failed_lookups", "failed_changes":
        trial.without_leaks("failures", case)


# Everything at once


def random_change(script: Script, names: list[str]) -> None:
    """Few names and many calls, so that each name is used again and again."""
    choose = script.trial.random.choice
    directories = [".", *(path for path, file in script.top.below() if file.names is not None)]
    old, new = (f"{choose(directories)}/{choose(names)}" for _ in range(2))
    source, target = script.find(old), script.find(new)
    script.look(old, new, f"{old}/..", times=1)
    if not isinstance(source, File):
        script.create(old, call=choose(["create", "mkdir"]) if len(directories) < 5 else "create")
    elif not list(source.below()) and choose([True, False, False]):
        script.remove(old)
    elif not isinstance(target, File):
        if source.names is None:
            choose([script.link, script.rename])(old, new)
        elif not new.startswith(f"{old}/"):
            script.rename(old, new)
    elif source.names is None and target.names is None:
        script.rename(old, new)
    script.look(old, new, f"{new}/..", times=1)


def stored(trial: Trial) -> None:
    script = Script(trial)
    names = [*script.names(3), script.name(trial.random.randint(32, 80))]
    for size in 1024, trial.random.randint(4, 12):
        script.knob(SIZE, size)
        for _ in range(60):
            random_change(script, names)
    script.play()
    trial.halt()
    trial.fsck()
    model = {path: file.tag for path, file in script.top.below()}
    on_disk = {path.replace(trial.directory, ".", 1): node.gid for path, node in trial.files().items()
               if path != trial.directory}
    for path in sorted(model.keys() | on_disk.keys()):
        trial.expect(f"the file at {path}, as the host reads the disk", on_disk.get(path), model.get(path))
    trial.reboot()
    script.look(*model, *names)
    script.play()
