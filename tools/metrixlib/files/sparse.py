"""Files with holes. Only their data is held, read or written, so a file of terabytes costs what it stores."""

import errno
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

BLOCK_SIZE = 8192  # of our volumes, and so the smallest hole that one can have

Run = tuple[int, bytes]  # a position in a file, and the data that starts there


@dataclass(frozen=True)
class Sparse:
    """The runs are in order, and a hole parts each from the next."""

    size: int
    runs: tuple[Run, ...]

    def __len__(self) -> int:
        return self.size


Contents = bytes | Sparse


def join(size: int, pieces: Iterable[Run]) -> Contents:
    """The file that has these pieces, which come in order, and holes elsewhere."""
    groups: list[tuple[int, list[bytes]]] = []
    end = None
    for position, data in pieces:
        if position != end:
            groups.append((position, []))
        groups[-1][1].append(data)
        end = position + len(data)
    runs = tuple((position, b"".join(parts)) for position, parts in groups)
    if sum(len(data) for _, data in runs) < size:
        return Sparse(size, runs)
    return runs[0][1] if runs else b""


def runs_of(contents: Contents) -> tuple[Run, ...]:
    return contents.runs if isinstance(contents, Sparse) else ((0, contents),)


def filled(contents: Contents) -> bytes:
    """With zeros for the holes."""
    if isinstance(contents, bytes):
        return contents
    whole = bytearray(contents.size)
    for position, data in contents.runs:
        whole[position:position + len(data)] = data
    return bytes(whole)


def data_blocks(descriptor: int, size: int) -> Iterator[int]:
    """The position of each block of a host file that is not wholly in a hole."""
    position = 0
    while position < size:
        try:
            start = os.lseek(descriptor, position, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # the rest is a hole
                return
            raise
        end = min(os.lseek(descriptor, start, os.SEEK_HOLE), size)
        yield from range(start - start % BLOCK_SIZE, end, BLOCK_SIZE)
        position = end + -end % BLOCK_SIZE


def read(file: IO[bytes]) -> Contents:
    descriptor = file.fileno()
    status = os.fstat(descriptor)
    if status.st_blocks * 512 >= status.st_size:
        return file.read()
    return join(status.st_size, ((position, os.pread(descriptor, BLOCK_SIZE, position))
                                 for position in data_blocks(descriptor, status.st_size)))


def write(file: IO[bytes], contents: Contents) -> None:
    """Into an empty file, or into a pipe, which has to be sent the zeros."""
    if isinstance(contents, Sparse) and os.path.isfile(file.fileno()):
        file.truncate(contents.size)
        for position, data in contents.runs:
            file.seek(position)
            file.write(data)
    else:
        end = 0
        for position, data in itertools.chain(runs_of(contents), [(len(contents), b"")]):
            file.writelines(bytes(min(BLOCK_SIZE, position - at)) for at in range(end, position, BLOCK_SIZE))
            file.write(data)
            end = position + len(data)
    file.flush()
