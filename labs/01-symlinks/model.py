"""A random tree of directories, files and links, and what reading a path in it must give."""

import posixpath

from .script import Script

LINK_LIMIT = 40
DIRECTORIES, FILES, LINKS = 6, 8, 18


class Refused(Exception):
    pass


class Maze:
    """Paths are absolute here. ".." is never used at the top, so nothing leads out of the maze."""

    def __init__(self, script: Script, top: str) -> None:
        self.random, self.top = script.trial.random, top
        self.directories = [top]
        self.files: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.followed = 0
        for name in script.names(DIRECTORIES):
            self.directories.append(self.place(name))
            script.do("mkdir", self.directories[-1])
        for path in map(self.place, script.names(FILES)):
            self.files[path] = script.file(path)
        for path in map(self.place, script.names(LINKS)):
            absolute = self.random.random() < 0.25
            self.links[path] = (f"{top}/{self.wander(top, 3)}" if absolute
                                else self.wander(posixpath.dirname(path), 3))
            script.do("symlink", self.links[path], path)

    def place(self, name: str) -> str:
        return f"{self.random.choice(self.directories)}/{name}"

    def wander(self, start: str, most_steps: int) -> str:
        """A relative path that usually leads somewhere."""
        steps, here = [], start
        for _ in range(self.random.randint(1, most_steps)):
            entries = [posixpath.basename(path) for path in [*self.directories[1:], *self.files, *self.links]
                       if posixpath.dirname(path) == here]
            steps.append(self.random.choice([*entries, *entries, ".", "." if here == self.top else ".."]))
            self.followed = 0
            try:
                here = self.resolve(here, steps[-1])
            except Refused:
                break
            if here in self.files:
                break
        return "/".join(steps) + self.random.choice(["", "", "", "", "/"])

    def resolve(self, here: str, path: str) -> str:
        if path.startswith("/"):
            here, path = self.top, path.removeprefix(self.top)
        for name in path.split("/"):
            if here not in self.directories:
                raise Refused("ENOTDIR")
            entry = posixpath.normpath(f"{here}/{name}")
            if entry in self.links:
                self.followed += 1
                if self.followed > LINK_LIMIT:
                    raise Refused("ELOOP")
                entry = self.resolve(here, self.links[entry])
            here = entry
        return here

    def read(self, path: str) -> str:
        self.followed = 0
        try:
            return self.files.get(self.resolve(self.top, path), "EISDIR")
        except Refused as error:
            return str(error)
