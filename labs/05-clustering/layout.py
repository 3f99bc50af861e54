"""Where a file lies on the disk, by the host's reading of the image; and what /dev/diskwatch saw go there."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

from metrixlib.disk import ROOT_OFFSET, SECTOR_SIZE
from metrixlib.grading.results import Failure
from metrixlib.ufs import DIRECT_BLOCKS, INODE, Volume

KB = 1024
PAGE = 4 * KB
BLOCK = 8 * KB
WORDS_IN_EVENT = 4


@dataclass
class Request:
    """`started` and `ended` count the events of a script, so they give an order and no time."""

    operation: str
    sectors: range
    started: int
    ended: float = float("inf")
    failed: bool = False

    def __str__(self) -> str:
        return f"a {self.operation} of {len(self.sectors)} sectors from {self.sectors.start}"


def parse_events(parts: Iterable[list[str]]) -> list[list[Request]]:
    """The requests that started in each part. One may end in a later part, or never."""
    requests: list[list[Request]] = []
    under_way: list[Request] = []
    count = 0
    for words in parts:
        requests.append([])
        if "lost" in words:
            raise Failure.of("no more requests than /dev/diskwatch can hold", "it lost some")
        for at in range(0, len(words), WORDS_IN_EVENT):
            step, operation, first, length = words[at:at + WORDS_IN_EVENT]
            sectors, count = range(int(first), int(first) + int(length)), count + 1
            if step == "start":
                under_way.append(Request(operation, sectors, count))
                requests[-1].append(under_way[-1])
            elif same := [each for each in under_way
                          if each.operation == operation and each.sectors == sectors]:
                same[0].ended, same[0].failed = count, step == "fail"
                under_way.remove(same[0])
    return requests


class Layout:
    """A file of the root volume with at most one indirect block. Sectors are numbered as the drive does."""

    def __init__(self, volume: Volume, path: str) -> None:
        def sector_of(position: int) -> int:
            return (ROOT_OFFSET + position) // SECTOR_SIZE

        number = volume.lookup(path)
        position = volume.inode_position(number)
        _, _, size, _, packed, *_ = INODE.unpack(volume.read(position, INODE.size))
        *addresses, indirect = struct.unpack_from(f"<{DIRECT_BLOCKS + 1}I", packed)
        if indirect:
            addresses += struct.unpack(f"<{BLOCK // 4}I", volume.read(indirect * volume.fragment_size, BLOCK))
        unit = volume.fragment_size if size <= DIRECT_BLOCKS * BLOCK else BLOCK

        self.data = volume.node(number, path).data
        self.inode_sector = sector_of(position)
        self.indirect_sector = sector_of(indirect * volume.fragment_size)
        self.offsets = {  # in the file, of each sector that it owns
            sector_of(address * volume.fragment_size + within): block * BLOCK + within
            for block, address in enumerate(addresses) if address
            for within in range(0, min(BLOCK, -(-size // unit) * unit - block * BLOCK), SECTOR_SIZE)}
        self.sectors = {offset: sector for sector, offset in self.offsets.items()}

    def fewest_requests(self, limit_kb: int, start: int = 0, end: float = float("inf")) -> int:
        """How many it takes to move that part, if each is as long as the disk and the limit allow."""
        count, room, following = 0, 0, None
        for offset, sector in self.sectors.items():
            if start <= offset < end:
                if sector != following or room == 0:
                    count, room = count + 1, limit_kb * KB
                room, following = room - SECTOR_SIZE, sector + 1
        return count

    def own(self, requests: Iterable[Request], operation: str) -> list[Request]:
        return [each for each in requests
                if each.operation == operation and not self.offsets.keys().isdisjoint(each.sectors)]

    def moved(self, requests: Iterable[Request], operation: str) -> list[int]:
        """The offset of each of its sectors, as often as it was asked for."""
        return [self.offsets[sector] for each in self.own(requests, operation) for sector in each.sectors
                if sector in self.offsets]

    def pages(self, request: Request) -> set[int]:
        return {offset // PAGE for offset in self.moved([request], request.operation)}
