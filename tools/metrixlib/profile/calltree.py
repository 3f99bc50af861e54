"""Reading a saved profile, whose format is in docs/profiling.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..host import MetrixError

VERSION = 1
DEEPEST = 200
USER, IDLE, MASKED = "[user]", "[idle]", "[masked]"

START = re.compile(r"kprof (\d{1,9})")
NODE = re.compile(r"node (\d{1,9}) (-?\d{1,20}) (\d{1,10}) ([0-9a-f]{1,8}) ([!-~]+)")
SETTING = re.compile(r"(mode) (sampled|exact)|(unit) ([a-z]+)|(rate|elapsed|probe|overflow) (\d{1,20})")


@dataclass
class Node:
    """A function, as reached by one chain of calls. Times are in the profile's unit."""

    name: str
    address: int = 0  # 0 if the name, in brackets, is not a function's
    own: int = 0
    calls: int = 0
    children: dict[str, "Node"] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return self.own + sum(child.total for child in self.children.values())

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def outermost(self, name: str) -> Iterator["Node"]:
        """The nodes of this name below, less those inside another, whose time would then count twice."""
        for child in self.children.values():
            yield from [child] if child.name == name else child.outermost(name)

    def absorb(self, other: "Node") -> None:
        self.own += other.own
        self.calls += other.calls
        for name, child in other.children.items():
            self.children.setdefault(name, Node(name, child.address)).absorb(child)

    def ranked(self) -> list["Node"]:
        return sorted(self.children.values(), key=lambda child: (-child.total, child.name))


@dataclass
class Profile:
    exact: bool
    unit: str
    rate: int  # units in a second
    overflow: int
    user: int
    idle: int
    kernel: Node  # all else; its children are the ways into the kernel

    def microseconds(self, time: float) -> float:
        return max(time, 0) * 1e6 / self.rate

    def merged(self, name: str) -> Node:
        """One tree for all the calls of a function, whoever made them."""
        merged = Node(name)
        for node in self.kernel.outermost(name):
            merged.absorb(node)
        return merged


def add_node(chain: list[Node], depth: int, own: int, calls: int, address: int, symbol: str) -> None:
    # gcc's NAME.cold and NAME.part.0 are pieces of NAME.
    name = symbol.partition(".")[0] or symbol
    del chain[depth + 1:]
    parent = chain[-1]
    if name == parent.name and name != symbol:
        node, calls = parent, 0
    else:
        node = parent.children.setdefault(name, Node(name, address))
    node.own += own
    node.calls += calls
    chain.append(node)


def assemble(top: Node, settings: dict[str, str]) -> Profile:
    user, idle = top.children.pop(USER, Node(USER)), top.children.pop(IDLE, Node(IDLE))
    top.absorb(Node("", children=user.children))
    top.absorb(Node("", children=idle.children))
    return Profile(settings["mode"] == "exact", settings["unit"], int(settings["rate"]),
                   int(settings.get("overflow", 0)), user.own, idle.own, top)


def read(path: Path) -> Profile:
    """Reads the last profile in a file, which may be a serial log with other things in it."""
    lines = [line.strip() for line in path.read_bytes().decode("latin-1").split("\n")]
    starts = [number for number, line in enumerate(lines) if START.fullmatch(line)]
    if not starts:
        raise MetrixError(f"{path} holds no profile; `kprof -o FILE COMMAND` saves one")
    if lines[starts[-1]] != f"kprof {VERSION}":
        raise MetrixError(f"{path}:{starts[-1] + 1}: only version {VERSION} of the format can be read")
    chain, settings = [Node("kernel")], {}
    for number, line in enumerate(lines[starts[-1] + 1:], starts[-1] + 2):
        if (node := NODE.fullmatch(line)) and int(node[1]) < min(len(chain), DEEPEST):
            add_node(chain, int(node[1]), int(node[2]), int(node[3]), int(node[4], 16), node[5])
        elif SETTING.fullmatch(line):
            key, _, settings[key] = line.partition(" ")
        elif line == "end":
            if not {"mode", "unit", "rate"} <= settings.keys() or int(settings["rate"]) == 0:
                raise MetrixError(f"{path}:{number}: the profile lacks its mode, unit or rate")
            return assemble(chain[0], settings)
        elif line:
            raise MetrixError(f"{path}:{number}: {ascii(line[:60])} cannot be this line of a profile")
    raise MetrixError(f"{path}: the profile is cut short; its last line should be `end`")
