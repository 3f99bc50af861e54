"""The host's half of lab 1's tests. The rubric has each one's rule."""

import math
import stat
import zlib

from metrixlib.grading.trial import Trial
from metrixlib.tree import Node, regular

from .model import LINK_LIMIT, Maze
from .script import LONGEST_PATH, Script

LONGEST_IN_INODE = 59
LINK_MODE = "120777"
FRAGMENT = 1024
MAZE_PATHS = 60


def padded(name: str, length: int) -> str:
    """A path of that length that leads to `name`."""
    return ("./" * length)[:length - len(name) - 1] + "/" + name


def lengths(trial: Trial) -> list[int]:
    between = trial.random.randint
    return [between(10, 47), between(48, 58), LONGEST_IN_INODE, LONGEST_IN_INODE + 1, between(61, 1000)]


def describe(mode: int, target: bytes) -> str:
    return f"mode {mode:o}, target {target[:60]!r}, CRC {zlib.crc32(target):08x}"


def create(trial: Trial) -> None:
    script, user = Script(trial), trial.random.randint(100, 60000)
    script.do("setgid", user + 1)
    script.do("setuid", user)
    for link, length in zip(script.names(3), [1, *trial.random.sample(range(2, LONGEST_IN_INODE), 2)]):
        script.do("symlink", trial.name(length), link)
        status = {"st_mode": LINK_MODE, "st_size": length, "st_nlink": 1, "st_uid": user, "st_gid": user + 1}
        for field, value in status.items():
            script.do("lstat", link, field, gives=value)
    script.play()


def readlink(trial: Trial) -> None:
    script = Script(trial)
    link, file, missing = script.names(3)
    target = f"{trial.name()}//../{trial.name()}/"
    script.do("symlink", target, link)
    for size in (2**31 - 1, len(target) + 20, len(target), 1, trial.random.randint(1, len(target) - 1)):
        script.do("readlink", link, size, gives=f"{min(size, len(target))} {target[:size]}")
    script.file(file)
    for path, size in ((link, 0), (link, -1), (file, 10), (".", 10)):
        script.do("readlink", path, size, gives="EINVAL")
    for path, error in ((missing, "ENOENT"), ("", "ENOENT"), (f"{file}/x", "ENOTDIR"),
                        ("x" * 256, "ENAMETOOLONG")):
        script.do("readlink", path, 10, gives=error)
    script.play()


def errors(trial: Trial) -> None:
    script = Script(trial)
    link, file, closed, new = script.names(4)
    script.do("symlink", new, link)
    script.file(file)
    script.do("mkdir", closed)
    refusals = [(file, link, "EEXIST"), (link, file, "EEXIST"), (file, closed, "EEXIST"), ("", new, "ENOENT"),
                (file, "", "ENOENT"), (file, f"{new}/", "ENOENT"), (file, f"{new}/{new}", "ENOENT"),
                (file, f"{file}/{new}", "ENOTDIR"), ("x" * (LONGEST_PATH + 1), new, "ENAMETOOLONG"),
                (file, "x" * 256, "ENAMETOOLONG")]
    for target, path, error in trial.random.sample(refusals, len(refusals)):
        script.do("symlink", target, path, gives=error)
    script.do("lstat", new, "st_mode", gives="ENOENT")
    script.points_to(link, new)
    script.do("setuid", trial.random.randint(100, 60000))
    script.do("symlink", file, f"{closed}/{new}", gives="EACCES")
    script.play()


def follow(trial: Trial) -> None:
    script, user = Script(trial), trial.random.randint(100, 60000)
    file, link, absolute, chain, folder, to_folder, program, to_program = script.names(8)
    text = script.file(file)
    script.do("mkdir", folder)
    script.do("install", program)
    for target, path in ((file, link), (f"{trial.directory}/{file}", f"{folder}/{absolute}"), (link, chain),
                         (folder, to_folder), (program, to_program)):
        script.do("symlink", target, path)
    for path in (link, f"{folder}/{absolute}", chain):
        script.do("read", path, gives=text)
    script.do("chmod", link, "0600")
    script.do("chown", link, user)
    script.do("truncate", link, 5)
    for field, value in {"st_mode": "100600", "st_uid": user, "st_size": 5}.items():
        script.do("stat", file, field, gives=value)
        script.do("stat", link, field, gives=value)
    script.do("lstat", link, "st_mode", gives=LINK_MODE)
    script.do("access", chain)
    script.do("run", f"./{to_program}", gives=0)
    script.do("chdir", to_folder)
    script.do("getcwd", gives=f"{trial.directory}/{folder}")
    script.play()


def relative(trial: Trial) -> None:
    script = Script(trial)
    folder, file, here, up, chain, moved = script.names(6)
    script.do("mkdir", folder)
    outer, inner = script.file(file), script.file(f"{folder}/{file}")
    script.do("symlink", file, f"{folder}/{here}")
    script.do("symlink", f"../{file}", f"{folder}/{up}")
    script.do("symlink", f"{folder}/{here}", chain)
    script.do("read", f"{folder}/{here}", gives=inner)
    script.do("read", f"{folder}/{up}", gives=outer)
    script.do("read", chain, gives=inner)
    script.do("rename", f"{folder}/{here}", moved)
    script.do("read", moved, gives=outer)
    script.do("chdir", "/")
    script.do("read", f"{trial.directory}/{folder}/{up}", gives=outer)
    script.play()


def components(trial: Trial) -> None:
    script = Script(trial)
    outer, inner, to_outer, to_inner, root, file, link, new = script.names(8)
    script.do("mkdir", outer)
    script.do("mkdir", f"{outer}/{inner}")
    script.do("symlink", outer, to_outer)
    script.do("symlink", f"{to_outer}/{inner}/", to_inner)
    script.do("symlink", "/", root)
    above, below = script.file(f"{outer}/{file}"), script.file(f"{to_inner}/{file}")
    for path in (f"{outer}/{inner}", f"{to_outer}//{inner}", to_inner, f"{root}{trial.directory}/{to_inner}"):
        script.do("read", f"{path}/{file}", gives=below)
    script.do("read", f"{to_inner}/../{file}", gives=above)
    script.do("symlink", file, f"{to_inner}/{link}")
    script.points_to(f"{to_outer}/{inner}/{link}", file)
    script.do("lstat", f"{to_inner}/{link}", "st_mode", gives=LINK_MODE)
    script.do("read", f"{to_inner}/{link}/{file}", gives="ENOTDIR")
    script.do("open", f"{to_inner}/{file}", "O_NOFOLLOW")
    script.do("rename", f"{to_inner}/{file}", f"{to_outer}/{new}")
    script.do("read", f"{outer}/{new}", gives=below)
    script.do("unlink", f"{to_outer}/{new}")
    script.do("read", f"{outer}/{new}", gives="ENOENT")
    script.play()


def slashes(trial: Trial) -> None:
    script = Script(trial)
    file, folder, to_file, to_folder, slashed = script.names(5)
    script.file(file)
    script.do("mkdir", folder)
    for target, link in ((file, to_file), (folder, to_folder), (f"{file}/", slashed)):
        script.do("symlink", target, link)
    script.do("lstat", f"{to_folder}/", "st_mode", gives="40755")
    script.do("open", f"{to_folder}/", "O_NOFOLLOW")
    script.do("open", to_folder, "O_DIRECTORY")
    script.do("readlink", f"{to_folder}/", 10, gives="EINVAL")
    for path in (f"{to_file}/", slashed):
        script.do("read", path, gives="ENOTDIR")
    script.do("lstat", f"{to_file}/", "st_mode", gives="ENOTDIR")
    script.do("readlink", f"{to_file}/", 10, gives="ENOTDIR")
    script.do("open", f"{to_file}/", "O_NOFOLLOW", gives="ENOTDIR")
    script.do("lstat", f"{to_folder}//../{to_file}", "st_mode", gives=LINK_MODE)
    for verb in ("unlink", "rmdir"):
        script.do(verb, f"{to_folder}/", gives="ENOTDIR")
    script.play()


def not_followed(trial: Trial) -> None:
    script, user = Script(trial), trial.random.randint(100, 60000)
    file, other, folder, first, second, third, to_folder = script.names(7)
    text, other_text = script.file(file), script.file(other)
    script.do("mkdir", folder)
    script.do("symlink", file, first)
    script.do("symlink", folder, to_folder)
    script.do("open", first, "O_NOFOLLOW", gives="ELOOP")
    script.do("open", first, "O_CREAT|O_NOFOLLOW", gives="ELOOP")
    script.do("lchown", first, user)
    script.do("lstat", first, "st_uid", gives=user)
    script.do("rename", first, second)
    script.points_to(second, file)
    script.do("link", second, third)
    script.do("lstat", second, "st_nlink", gives=2)
    script.do("unlink", second)
    script.do("lstat", second, "st_mode", gives="ENOENT")
    script.do("rename", other, third)
    script.do("read", third, gives=other_text)
    script.do("read", file, gives=text)
    script.do("rmdir", to_folder, gives="ENOTDIR")
    script.do("unlink", to_folder)
    script.do("stat", folder, "st_mode", gives="40755")
    script.play()


def dangling(trial: Trial) -> None:
    script = Script(trial)
    folder, link, chain, target, lost = script.names(5)
    script.do("mkdir", folder)
    script.do("symlink", target, f"{folder}/{link}")
    script.do("symlink", f"{folder}/{link}", chain)
    script.do("symlink", f"{target}/{target}", lost)
    for path in (f"{folder}/{link}", chain):
        script.do("read", path, gives="ENOENT")
        script.do("open", path, "O_CREAT|O_EXCL", gives="EEXIST")
        script.do("mkdir", path, gives="EEXIST")
        script.do("mkfifo", path, gives="EEXIST")
        script.do("symlink", ".", path, gives="EEXIST")
        script.do("chmod", path, "0600", gives="ENOENT")
    script.do("stat", f"{folder}/{target}", "st_mode", gives="ENOENT")
    script.do("open", lost, "O_CREAT", gives="ENOENT")
    script.do("read", f"{folder}/{target}", gives=script.file(chain))
    script.points_to(f"{folder}/{link}", target)
    # The name of the new file is now the end of a target that is itself within a target.
    inner, outer, made = *script.names(2), trial.name(LONGEST_IN_INODE - 2)
    script.do("symlink", f"./{made}", inner)
    script.do("symlink", f"{folder}/../{inner}", outer)
    script.do("read", made, gives=script.file(outer))
    script.play()


def limit(trial: Trial) -> None:
    script = Script(trial)
    file, itself, ping, pong, growing = script.names(5)
    chain = script.names(LINK_LIMIT + 2)
    script.do("mkdir", chain[0])
    text = script.file(f"{chain[0]}/{file}")
    for previous, link in zip(chain, chain[1:]):
        script.do("symlink", f"{previous}/.", link)
    first = trial.random.randint(10, 30)
    for count, answer in ((LINK_LIMIT, text), (LINK_LIMIT + 1, "ELOOP")):
        script.do("read", f"{chain[count]}/{file}", gives=answer)
        script.do("read", f"{chain[first]}/../{chain[count - first]}/{file}", gives=answer)
    here, *pure = script.names(LINK_LIMIT + 2)
    script.do("symlink", ".", here)
    for previous, link in zip([f"{chain[0]}/{file}", *pure], pure):
        script.do("symlink", previous, link)
    for count, answer in ((LINK_LIMIT, text), (LINK_LIMIT + 1, "ELOOP")):
        script.do("read", pure[count - 1], gives=answer)
        script.do("read", f"{here}/" * count + f"{chain[0]}/{file}", gives=answer)
    for target, link in ((itself, itself), (pong, ping), (ping, pong), (f"{growing}/x", growing)):
        script.do("symlink", target, link)
    for path in (itself, ping, f"{ping}/{file}", growing):
        script.do("read", path, gives="ELOOP")
        script.do("open", path, "O_CREAT", gives="ELOOP")
    script.do("symlink", file, f"{ping}/{file}", gives="ELOOP")
    script.points_to(ping, pong)
    script.play()


def long_targets(trial: Trial) -> None:
    script = Script(trial)
    file, longest, inner, outer, overlong = script.names(5)
    text = script.file(file)
    script.do("symlink", padded(file, LONGEST_PATH), longest)
    script.points_to(longest, padded(file, LONGEST_PATH))
    script.do("read", longest, gives=text)
    script.do("symlink", padded(".", trial.random.randint(1000, 1900)), inner)
    script.do("read", f"{inner}/{padded(file, 2000)}", gives=text)
    script.do("symlink", f"{inner}/{padded('.', 4000)}", outer)
    script.do("read", f"{outer}/{padded(file, 4000)}", gives=(text, "ENAMETOOLONG"))
    script.do("symlink", "x" * 256, overlong)
    script.do("read", overlong, gives="ENAMETOOLONG")
    script.do("readlink", longest, cut := trial.random.randint(60, 4000),
              gives=f"{cut} {padded(file, LONGEST_PATH)[:cut]}")
    # Lengths round the sizes in which an allocator is likely to hand out memory.
    for link, length in zip(script.names(9), (15, 16, 32, 64, 127, 128, 256, 1024, 2048)):
        script.do("symlink", padded(file, length), link)
        script.do("read", link, gives=text)
    to_new, = script.names(1)
    script.do("symlink", padded("y" * 255, 3000), to_new)
    script.do("read", "y" * 255, gives=script.file(to_new))
    script.play()
    trial.case("links", "bytes")


def permissions(trial: Trial) -> None:
    script = Script(trial)
    private, file, way_in, way_out, public = script.names(5)
    script.do("mkdir", private)
    script.file(f"{private}/{file}")
    text = script.file(file)
    script.do("symlink", f"{private}/{file}", way_in)
    script.do("symlink", f"../{file}", f"{private}/{way_out}")
    script.do("symlink", file, public)
    script.do("chmod", private, "0700")
    script.do("setuid", trial.random.randint(100, 60000))
    script.do("read", way_in, gives="EACCES")
    script.do("read", f"{private}/{way_out}", gives="EACCES")
    script.points_to(way_in, f"{private}/{file}")
    script.do("read", public, gives=text)
    script.do("write", public, "x", gives="EACCES")
    script.play()


def maze(trial: Trial) -> None:
    script = Script(trial)
    model = Maze(script, trial.directory)
    for _ in range(MAZE_PATHS):
        path = model.wander(model.top, 8)
        script.do("read", path, gives=model.read(path))
    script.play()


def counter(trial: Trial) -> None:
    script, count = Script(trial), trial.random.randint(3, 20)
    chain = script.names(count + 1)
    text = script.file(chain[0])
    for previous, link in zip(chain, chain[1:]):
        script.do("symlink", previous, link)
    script.do("symlink", f"./././{chain[0]}", dotted := script.names(1)[0])
    script.play()

    def rises(verb: str, *arguments: object, gives: object) -> list[int]:
        script.do(verb, *arguments, gives=gives)
        before = {name: trial.counter(name) for name in ("namei.links", "namei.components")}
        script.play()
        return [trial.counter(name) - value for name, value in before.items()]

    # Starting the program takes components too, but always the same number.
    _, plain = rises("read", chain[0], gives=text)
    cases: list[tuple[list[str], object, int, int]] = [
        (["read", chain[-1]], text, count, count), (["read", dotted], text, 1, 4),
        (["lstat", chain[1], "st_mode"], LINK_MODE, 0, 0), (["readlink", dotted, "1"], "1 .", 0, 0)]
    for call, answer, links, more in cases:
        found = rises(*call, gives=answer)
        trial.expect(f"the rise of namei.links in {call[0]} of a path that follows {links} links", found[0],
                     links)
        trial.expect(f"the rise of namei.components in that {call[0]}, beyond a plain name's",
                     found[1] - plain, more)


def in_inode(trial: Trial) -> None:
    script = Script(trial)
    for length in [*lengths(trial), 1024, 1025, LONGEST_PATH]:
        link, = script.names(1)
        script.do("symlink", trial.name(length), link)
        script.do("lstat", link, "st_blocks", gives=0
                  if length <= LONGEST_IN_INODE else 2 * math.ceil(length / FRAGMENT))
    script.play()


def stored(trial: Trial) -> None:
    script = Script(trial)
    file, = script.names(1)
    text = script.file(file)
    links = {script.names(1)[0]: padded(file, length) for length in [*lengths(trial), LONGEST_PATH]}
    for link, target in links.items():
        script.do("symlink", target, link)
    script.play()
    trial.halt()
    found = trial.files()
    for link, target in links.items():
        node = found.get(f"{trial.directory}/{link}", Node(0))
        trial.expect(f"the link with a target of {len(target)} bytes, read from the disk by the host",
                     describe(node.mode, node.data), describe(stat.S_IFLNK | 0o777, target.encode()))
    trial.fsck()
    trial.reboot()
    for link, target in links.items():
        script.points_to(link, target)
        script.do("read", link, gives=text)
    script.play()


def freed(trial: Trial) -> None:
    script = Script(trial)
    link, other = script.names(2)
    script.do("statfs", ".", gives=())
    for length in [1, 2, 4, *lengths(trial), LONGEST_PATH]:
        script.do("symlink", trial.name(length), link)
        script.do("symlink", trial.name(length), other)
        script.do("rename", other, link)
        script.do("unlink", link)
    script.do("statfs", ".", gives=())
    before, *_, after = script.play()
    trial.expect("the free space, after making and removing links", after, before)
    trial.halt()
    trial.fsck()


def other_volume(trial: Trial) -> None:
    script = Script(trial)
    file, into, out, up, new = script.names(5)
    inside, outside = trial.name(), trial.name()
    links = {script.names(1)[0]: padded(file, length) for length in lengths(trial)}
    exits = {out: f"/{file}", up: f"../{file}"}
    disk = {f"/{link}": Node(stat.S_IFLNK | 0o777, path.encode()) for link, path in (links | exits).items()}
    disk |= {f"/{file}": regular(inside.encode()), f"/{into}": Node(stat.S_IFLNK, file.encode())}
    trial.start(files={f"/{file}": outside.encode()}, disk=disk, disk_megabytes=1)
    script.do("symlink", "/mnt", into)
    script.do("mount", "/mnt", "ro")
    for link, target in links.items():
        script.points_to(f"/mnt/{link}", target)
        script.do("read", f"{into}/{link}", gives=inside)
    for link in exits:
        script.do("read", f"{into}/{link}", gives=outside)
    script.play()
    script.do("setuid", trial.random.randint(100, 60000))
    script.do("read", f"/mnt/{into}", gives=inside)  # a link of mode 0
    script.points_to(f"/mnt/{into}", file)
    script.play()
    script.do("symlink", file, f"/mnt/{new}", gives="EROFS")
    script.do("umount", "/mnt")
    script.do("mount", "/mnt", "rw")
    script.do("fill", "/mnt/filler")
    script.do("symlink", padded(file, 500), f"/mnt/{new}", gives="ENOSPC")
    script.do("lstat", f"/mnt/{new}", "st_mode", gives="ENOENT")
    script.do("umount", "/mnt")
    script.play()
    trial.halt()
    trial.fsck(second=True)


def together(trial: Trial) -> None:
    trial.case("links", "together")
    trial.case("links", "replaced")


def damaged(trial: Trial) -> None:
    script = Script(trial)
    sizes = dict(zip(script.names(3), (0, LONGEST_PATH + 1, trial.random.randint(5000, 20000))))
    trial.start(disk={f"/{link}": regular(padded(".", size).encode()[:size]) for link, size in sizes.items()},
                disk_megabytes=1, options=["check.poison_stack=1"])
    with trial.volume(second=True) as volume:
        for link in sizes:
            volume.image.seek(volume.inode_position(volume.lookup(f"/{link}")))
            volume.image.write((stat.S_IFLNK | 0o777).to_bytes(2, "little"))
    script.do("mount", "/mnt", "ro")
    for link, size in sizes.items():
        refusal = ("EIO", "ENAMETOOLONG" if size else "ENOENT")
        script.do("stat", f"/mnt/{link}", "st_mode", gives=refusal)
        script.do("stat", f"/mnt/{link}/.", "st_mode", gives=refusal)
        script.do("readlink", f"/mnt/{link}", LONGEST_PATH, gives=refusal if size else (*refusal, "0 "))
    script.do("umount", "/mnt")
    script.play()


def failures(trial: Trial) -> None:
    trial.start(disk={}, disk_megabytes=1)
    trial.without_leaks("links", "failed_reads")
    for length in trial.random.randint(1, LONGEST_IN_INODE), trial.random.randint(100, LONGEST_PATH):
        trial.without_leaks("links", "failed_symlink", length)


def plain_speed(trial: Trial, at_most: float) -> None:
    run = trial.case("links", "speed")
    trial.ratio("stat of a plain path / fstat", run.ticks("plain"), run.ticks("fstat"), at_most)


def link_speed(trial: Trial, at_most: float) -> None:
    run = trial.case("links", "speed")
    trial.ratio("stat through a link / plain stat", run.ticks("linked"), run.ticks("plain"), at_most)
