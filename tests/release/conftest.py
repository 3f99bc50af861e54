"""Fixtures for the tests of a release, which work outside this checkout and never as root.

user        an ordinary user with an empty home, no display, and only the system's folders on the PATH
origin      the file:// address of a repository that holds this tree's files as they are now
release     the folder in which `make dist`, in a clone of that, left its archives
unpack(kind, folder)
            unpacks the "source", "students" or "binary" archive in a new folder of the user's
"""

import os
import pwd
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from metrixlib.host import TOP
from metrixlib.instructor.release import released_names
from metrixlib.source.repository import HANDOUT_SUBJECT, IDENTITY, write_files

BACKSTOP_SECONDS = 3600


@dataclass
class User:
    home: Path
    folder: Path
    environment: dict
    prefix: tuple = ()  # of every command

    def at(self, folder):
        return replace(self, folder=self.folder / folder)

    def having(self, **variables):
        return replace(self, environment=self.environment | variables)

    def under(self, *prefix):
        return replace(self, prefix=(*self.prefix, *prefix))

    def start(self, *command, **options):
        return subprocess.Popen([*self.prefix, *command], cwd=self.folder, env=self.environment, **options)

    def run(self, *command, typed="", fails=False, umask=0o022):
        """Returns all that the command printed."""
        done = subprocess.run([*self.prefix, *command], cwd=self.folder, env=self.environment, input=typed,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
                              umask=umask, timeout=BACKSTOP_SECONDS)
        assert bool(done.returncode) == fails, done.stdout[-6000:]
        return done.stdout

    def make(self, *arguments, **options):
        return self.run("make", *arguments, **options)

    def write(self, files):
        write_files(self.folder, files)
        owner = self.home.stat()
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def handed(self, folder, files):
        """The user, in a new repository whose only commit is a handout of these files."""
        student = self.at(folder)
        student.write(files)
        for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", HANDOUT_SUBJECT]):
            student.having(**IDENTITY).run("git", *command)
        return student

    def clone(self, address, folder, **options):
        self.run("git", "clone", "--quiet", address, folder, **options)
        return self.at(folder)


@pytest.fixture(scope="session")
def user():
    home, prefix = Path(tempfile.mkdtemp(prefix="metrix-user-")), ()
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(home, nobody.pw_uid, nobody.pw_gid)
        prefix = (shutil.which("setpriv"), f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}",
                  "--clear-groups")
    inherited = {name: os.environ[name] for name in ("CCACHE_DIR",) if name in os.environ}
    yield User(home, home, {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"} | inherited, prefix)
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def origin(user):
    author = user.at("origin").having(**IDENTITY)
    author.write({name: (TOP / name).read_bytes() for name in released_names()})
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "Metrix"]):
        author.run("git", *command)
    return author.folder.as_uri()


@pytest.fixture(scope="session")
def release(user, origin):
    maintainer = user.clone(origin, "release")
    maintainer.write({"gradebook.csv": b"id,score\nann,100\n", "build/dist/signed.asc": b"mine"})
    assert "leaving out gradebook.csv" in maintainer.make("dist")
    (maintainer.folder / "build/dist/signed.asc").unlink()  # fails if the release has removed it
    return maintainer.folder / "build/dist"


@pytest.fixture(scope="session")
def unpack(user, release):
    def unpack(kind, folder):
        user.run("mkdir", folder)
        user.at(folder).run("tar", "-xf", *release.glob(f"*-{kind}.tar.gz"))
        [top] = (user.home / folder).iterdir()
        return user.at(top)
    return unpack
