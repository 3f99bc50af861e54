"""A student's copy of a handout, for the tests of the course's tools."""

import functools
import subprocess
import sys

from metrixlib import labs
from metrixlib.commands.solution import make_pack
from metrixlib.host import environment_without_make
from metrixlib.instructor.handout import students_tree
from metrixlib.instructor.redact import source_names
from metrixlib.source.repository import HANDOUT_SUBJECT, Repository, write_files


@functools.cache
def tree(stage=0, assigned=()):
    return students_tree(source_names(), labs.Handout(stage, frozenset(assigned)))


@functools.cache
def pack(lab):
    return make_pack(source_names(), lab, set())


class Clone(Repository):
    @classmethod
    def of(cls, files, top, subject=HANDOUT_SUBJECT):
        clone = cls(top)
        write_files(top, files)
        clone.git("init", "--quiet")
        clone.commit_all(subject)
        return clone

    def command(self, *command, fails=False):
        done = subprocess.run(command, cwd=self.top, env=environment_without_make(), text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def make(self, *arguments, fails=False):
        return self.command("make", *arguments, fails=fails)

    def adopt_without_booting(self, *arguments, fails=False):
        script = ("import sys; sys.path[0] = 'tools'; from metrixlib import main; "
                  "from metrixlib.student import adoption; "
                  "adoption.try_booting = lambda: None; sys.exit(main.main())")
        return self.command(sys.executable, "-c", script, "adopt", *arguments, fails=fails)

    def read(self, name):
        return (self.top / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name), f"{name} no longer holds {old!r}"
        (self.top / name).write_text(self.read(name).replace(old, new, 1))

    def append(self, name, text):
        (self.top / name).write_text(self.read(name) + text)
