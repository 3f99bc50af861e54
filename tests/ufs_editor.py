"""Reads and damages UFS1 images. It shares no code with Metrix, so that it can be a witness against it."""

import mmap
import os
import shutil
import struct
import subprocess

SUPERBLOCK = 8192
CLEAN = SUPERBLOCK + 209
GEOMETRY = dict(sblkno=8, cblkno=12, iblkno=16, dblkno=20, size=36, ncg=44, bsize=48, fsize=52, frag=56,
                csaddr=152, cgsize=160, ipg=184, fpg=188)
INODE = dict(mode=("H", 0), links=("h", 2), size=("Q", 8), sectors=("I", 104),
             **{f"db{n}": ("I", 40 + 4 * n) for n in range(12)},
             **{f"ib{n}": ("I", 88 + 4 * n) for n in range(3)})
DIRECTORY, REGULAR, SYMLINK = 4, 8, 10


def tool(name, *arguments):
    """Runs an outside program, which may be in sbin, and returns its output."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    return subprocess.run([path or name, *map(str, arguments)], check=True, capture_output=True).stdout


def makefs(image, folder, size="4m", options="bsize=4096,fsize=512,density=8192,maxbpcg=2048"):
    tool("makefs", "-t", "ffs", "-B", "le", "-s", size, "-o", f"version=1,{options}", image, folder)


class Volume:
    """Changes go straight to the file. Wherever an inode is wanted, a path will do."""

    def __init__(self, path):
        self.path = path
        with open(path, "r+b") as file:
            self.data = mmap.mmap(file.fileno(), 0)
        for name, offset in GEOMETRY.items():
            setattr(self, name, self.get("I", SUPERBLOCK + offset))

    def get(self, code, at):
        return struct.unpack_from("<" + code, self.data, at)[0]

    def put(self, code, at, value):
        struct.pack_into("<" + code, self.data, at, value)

    def fill(self, at, length, byte=0):
        self.data[at:at + length] = bytes([byte]) * length

    def group(self, number):
        return (number * self.fpg + self.cblkno) * self.fsize

    def number(self, path):
        if isinstance(path, int):
            return path
        return self.get("I", self.entry(path)) if path else 2

    def inode(self, file):
        group, index = divmod(self.number(file), self.ipg)
        return (group * self.fpg + self.iblkno) * self.fsize + index * 128

    def field(self, file, name):
        return self.get(INODE[name][0], self.inode(file) + INODE[name][1])

    def set(self, file, **fields):
        at = self.inode(file)
        for name, value in fields.items():
            self.put(INODE[name][0], at + INODE[name][1], value)

    def add_links(self, file, more):
        self.set(file, links=self.field(file, "links") + more)

    def block(self, file, index):
        """The position of a file's block in the image, or 0."""
        fan = self.bsize // 4
        if index < 12:
            return self.field(file, f"db{index}") * self.fsize
        index -= 12
        top, steps = ("ib0", [index]) if index < fan else ("ib1", divmod(index - fan, fan))
        address = self.field(file, top)
        for step in steps:
            address = address and self.get("I", address * self.fsize + 4 * step)
        return address * self.fsize

    def read(self, file):
        number = self.number(file)
        size = self.field(number, "size")
        if self.field(number, "mode") >> 12 == SYMLINK and size < 60:
            return self.data[self.inode(number) + 40:self.inode(number) + 40 + size]
        places = (self.block(number, index) for index in range(-(-size // self.bsize)))
        return b"".join(self.data[at:at + self.bsize] if at else bytes(self.bsize) for at in places)[:size]

    def entries(self, directory):
        """Yields the name and position of each entry in use."""
        number, offset = self.number(directory), 0
        while offset < self.field(number, "size"):
            at = self.block(number, offset // self.bsize) + offset % self.bsize
            if self.get("I", at):
                yield self.data[at + 8:at + 8 + self.get("B", at + 7)].decode("latin-1"), at
            assert self.get("H", at + 4) > 0
            offset += self.get("H", at + 4)

    def entry(self, path):
        directory, _, name = path.rpartition("/")
        return dict(self.entries(directory))[name]

    def point(self, path, file):
        """Makes an existing entry name another inode."""
        at, number = self.entry(path), self.number(file)
        self.put("I", at, number)
        self.put("B", at + 6, self.field(number, "mode") >> 12)

    def unlink(self, path):
        """Removes the entry only, and returns the inode's number."""
        number = self.number(path)
        self.put("I", self.entry(path), 0)
        return number

    def files(self):
        """Maps each path to its contents (None for a directory), and asserts that the links add up."""
        files, links, pending = {}, {}, [("", 2, 2)]
        while pending:
            path, directory, parent = pending.pop()
            entries = [(name, self.get("I", at)) for name, at in self.entries(directory)]
            assert entries[:2] == [(".", directory), ("..", parent)]
            for _, number in entries:
                links[number] = links.get(number, 0) + 1
            for name, number in entries[2:]:
                assert path + name not in files
                kind = self.field(number, "mode") >> 12
                small = kind in (REGULAR, SYMLINK) and self.field(number, "size") <= len(self.data)
                files[path + name] = self.read(number) if small else None
                if kind == DIRECTORY:
                    pending.append((f"{path}{name}/", number, directory))
        assert links == {number: self.field(number, "links") for number in links}
        return files
