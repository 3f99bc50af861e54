"""A list of calls for tests/script.c to make, each with the answer that it must give."""

import errno
import re
from dataclasses import dataclass

from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial

SUCCESS = "success"
LONGEST_PATH = 4095
LINKS_SHOWN = 6

# The guest's numbers are those of Linux on an i386, whatever this host is.
ERRORS = {**errno.errorcode, 36: "ENAMETOOLONG", 38: "ENOSYS", 39: "ENOTEMPTY", 40: "ELOOP"}


def abridged(text: str) -> str:
    return text if len(text) <= 100 else f"{text[:40]}...{text[-40:]} ({len(text)} bytes)"


@dataclass
class Call:
    verb: str
    arguments: list[str]
    answers: list[str]  # any one will do; with none, anything does

    def __str__(self) -> str:
        return f"{self.verb}({', '.join(repr(abridged(each)) for each in self.arguments)})"


class Script:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.calls: list[Call] = []
        self.taken: set[str] = set()

    def names(self, count: int) -> list[str]:
        """Names that this script has not had before."""
        names: list[str] = []
        while len(names) < count:
            if (name := self.trial.name(self.trial.random.randint(3, 7))) not in self.taken:
                self.taken.add(name)
                names.append(name)
        return names

    def do(self, verb: str, *arguments: object, gives: object = SUCCESS) -> None:
        answers = gives if isinstance(gives, tuple) else (gives,)
        self.calls.append(Call(verb, list(map(str, arguments)), list(map(str, answers))))

    def file(self, path: str) -> str:
        """Makes a file, and returns its contents, by which it can be recognised."""
        text = self.trial.name(12)
        self.do("write", path, text)
        return text

    def points_to(self, link: str, target: str) -> None:
        self.do("readlink", link, LONGEST_PATH + 1, gives=f"{len(target)} {target}")

    def play(self) -> list[str]:
        """Makes the calls listed since the last time, in a new process, and returns their answers."""
        calls, self.calls = self.calls, []
        lines = "".join("\t".join([call.verb, *call.arguments]) + "\n" for call in calls)
        answers = [re.sub(r"^errno (\d+)$", lambda match: ERRORS.get(int(match[1]), match[0]), answer)
                   for answer in self.trial.case("script", "play", input=lines).values("result")]
        for index, (call, answer) in enumerate(zip(calls, answers)):
            if call.answers and answer not in call.answers:
                self.trial.blame_line(index)
                raise Failure.of(" or ".join(map(abridged, call.answers)), abridged(answer),
                                 at="\n".join([str(call), *links_involved(call, calls[:index])]))
        self.trial.expect("the number of calls made", len(answers), len(calls))
        return answers


def links_involved(call: Call, earlier: list[Call]) -> list[str]:
    """The links that a call's paths may lead through, since their random names mean nothing to a reader."""
    made = [each.arguments for each in earlier if each.verb == "symlink" and each.answers == [SUCCESS]]
    lines: list[str] = []
    names = "/".join(call.arguments).split("/")
    for name in names:
        for target, link in made:
            line = f"where {abridged(link)} -> {abridged(target)}"
            if link.rpartition("/")[2] == name and line not in lines and len(lines) < LINKS_SHOWN:
                lines.append(line)
                names += target.split("/")
    return lines
