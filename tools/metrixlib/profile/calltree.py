"""Reading a saved profile, whose format is in docs/profiling.md."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..host import MetrixError, say

VERSION = 1
DEEPEST = 128
USER, IDLE, MASKED = "[user]", "[idle]", "[masked]"

START = re.compile(r"kprof (\d{1,9})")
NODE = re.compile(r"node (\d{1,9}) (-?\d{1,20}) (\d{1,10}) ([0-9a-f]{1,8}) ([!-~]+)")
TRACE_OF_PROFILE = re.compile(rf"{NODE.pattern}$|mode (sampled|exact)$")
CHANGED_PARAMETERS = re.compile(r"(?<=.)\.(isra|constprop).*")  # gcc's marks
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

    def outermost(self, *names: str) -> Iterator["Node"]:
        """The nodes of these names below, less those inside another, whose time would then count twice."""
        for child in self.children.values():
            yield from [child] if child.name in names else child.outermost(*names)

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

    def merged(self, *names: str) -> Node:
        """One tree for all the calls of these functions, as if they were one, whoever made them."""
        merged = Node(names[0])
        for node in self.kernel.outermost(*names):
            merged.absorb(node)
        while inner := next((merged.children.pop(name) for name in names if name in merged.children), None):
            merged.absorb(inner)
        return merged


def plain_names(nodes: list[re.Match[str]]) -> dict[tuple[str, str], str]:
    """Maps each (address, symbol) to a name. Static functions that share one get their address added."""
    names = {(node[4], node[5]): CHANGED_PARAMETERS.sub("", node[5]) for node in nodes}
    uses = Counter(names.values())
    return {key: f"{name}@{key[0]}" if uses[name] > 1 else name for key, name in names.items()}


def grow(nodes: list[re.Match[str]]) -> Node:
    names, chain = plain_names(nodes), [Node("kernel")]
    for line in nodes:
        name = names[line[4], line[5]]
        del chain[int(line[1]) + 1:]
        node = chain[-1].children.setdefault(name, Node(name, int(line[4], 16)))
        node.own += int(line[2])
        node.calls += int(line[3])
        chain.append(node)
    return chain[0]


def assemble(top: Node, settings: dict[str, str]) -> Profile:
    user, idle = top.children.pop(USER, Node(USER)), top.children.pop(IDLE, Node(IDLE))
    top.absorb(Node("", children=user.children))
    top.absorb(Node("", children=idle.children))
    return Profile(settings["mode"] == "exact", settings["unit"], int(settings["rate"]),
                   int(settings.get("overflow", 0)), user.own, idle.own, top)


def name_the_rest(path: Path, lines: list[str], used: range) -> None:
    """Says where the file has other profiles, whole or not."""
    inside = False
    for index, line in enumerate(lines):
        if index in used or line == "end":
            inside = False
        elif START.fullmatch(line) or (not inside and TRACE_OF_PROFILE.search(line)):
            inside = True
            kind = "an earlier profile" if START.fullmatch(line) else "a profile that has lost its first line"
            say(f"{path}:{index + 1}: {kind} is left out; this is the one at line {used.start + 1}")


def read(path: Path) -> Profile:
    """Reads the last profile in a file, which may be a serial log with other things in it."""
    lines = [line.strip() for line in path.read_bytes().decode("latin-1").split("\n")]
    starts = [number for number, line in enumerate(lines) if START.fullmatch(line)]
    if not starts:
        raise MetrixError(f"{path} holds no profile; `kprof -o FILE COMMAND` saves one")
    if lines[starts[-1]] != f"kprof {VERSION}":
        raise MetrixError(f"{path}:{starts[-1] + 1}: only version {VERSION} of the format can be read")
    nodes: list[re.Match[str]] = []
    settings: dict[str, str] = {}
    for number, line in enumerate(lines[starts[-1] + 1:], starts[-1] + 2):
        deepest = min(int(nodes[-1][1]) + 1, DEEPEST) if nodes else 0
        if (node := NODE.fullmatch(line)) and int(node[1]) <= deepest:
            nodes.append(node)
        elif SETTING.fullmatch(line) and line.split()[0] not in settings:
            key, _, settings[key] = line.partition(" ")
        elif line == "end":
            if not {"mode", "unit", "rate"} <= settings.keys() or int(settings["rate"]) == 0:
                raise MetrixError(f"{path}:{number}: the profile lacks its mode, unit or rate")
            name_the_rest(path, lines, range(starts[-1], number))
            return assemble(grow(nodes), settings)
        elif line:
            raise MetrixError(f"{path}:{number}: {ascii(line[:60])} cannot be this line of a profile")
    raise MetrixError(f"{path}: the profile is cut short; its last line should be `end`")
