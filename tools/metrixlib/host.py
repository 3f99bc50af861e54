"""This host: where the tree and the tools are, and how to run make."""

import atexit
import contextlib
import errno
import fcntl
import functools
import hashlib
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from types import ModuleType
from typing import IO

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build"
WORK_FOLDERS = [TOP / name for name in (".metrix", "results", "86box")]  # as in .gitignore
UNOPTIMISED = "unoptimised"  # the folder of OPT=0
STAGES = range(5)
MEGABYTE = 1 << 20
PAGE_SIZE = 4096  # the guest's
LOCK_HELD = "METRIX_LOCK_HELD"
PREFIXES = [Path("/usr"), Path("/usr/local")]

# The date of every shipped file, and of the clock in a run that must repeat: 9 September 2001.
EPOCH = 1_000_000_000
FIXED_TIME = {"SOURCE_DATE_EPOCH": str(EPOCH), "TZ": "UTC"}  # tells other tools to use it


class MetrixError(Exception):
    """A failure whose message tells the user all there is to know."""

    status = 125


class BuildError(MetrixError):
    def __init__(self, log: str) -> None:
        super().__init__("the build failed")
        self.log = log


def say(message: str) -> None:
    # The terminal may have been closed, and that must not cut short what we still have to do.
    with contextlib.suppress(OSError):
        print(f"metrix: {message}", file=sys.stderr, flush=True)


def describe(error: Exception) -> str:
    """The error in words, with its cure if the host is at fault."""
    if not isinstance(error, OSError):
        return str(error)
    text = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{text}. Make room in this tree and in {tempfile.gettempdir()}, or set TMPDIR elsewhere"
    path = Path(os.path.abspath(str(error.filename or "/")))
    if error.errno in (errno.EACCES, errno.EROFS) and path.is_relative_to(TOP):
        return f"{text}\n" + os.fsdecode(run_program("sh", "mk/unwritable.sh", path, folder=TOP)).strip()
    return text


def find_program(*names: str) -> str:
    search = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    raise MetrixError(f"{names[0]} is not installed; `make doctor` names its package")


def find_module(name: str) -> ModuleType:
    """Imports a module that Python does not come with.

    Call it where the module is used. At the top of a file it would slow down the start of every command, and
    would fail on a new host before the command could install its packages.
    """
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise MetrixError(f"{sys.executable} lacks the module {error.name}; `make doctor` names its package, "
                          "and on Debian and Ubuntu `make` installs it") from None


def find_file(*patterns: str) -> Path:
    """Returns the first match of any pattern under /usr or /usr/local."""
    for pattern in patterns:
        for prefix in PREFIXES:
            for path in sorted(prefix.glob(pattern)):
                return path
    raise MetrixError(f"/usr/{patterns[0]} is not installed; `make doctor` names its package")


def run_program(*command: str | Path, folder: Path | None = None,
                settings: dict[str, str] | None = None) -> bytes:
    """Returns the program's standard output. `settings` are added to its environment."""
    done = subprocess.run(command, cwd=folder, env=os.environ | (settings or {}), stdin=subprocess.DEVNULL,
                          capture_output=True)
    if done.returncode != 0:
        raise MetrixError(f"{Path(command[0]).name} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


@contextlib.contextmanager
def temporary_folder(parent: str | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="metrix-", dir=parent) as name:
        yield Path(name)


def install(*groups: str) -> None:
    """Installs what these groups of tools/packages.sh lack."""
    if subprocess.run(["sh", TOP / "tools/packages.sh", "install", *groups]).returncode != 0:
        raise MetrixError("cannot go on without those packages")


def try_lock(file: IO[bytes], wait: bool = False) -> bool:
    """Takes a lock that lasts until the file is closed, so a killed process leaves none behind.

    Do not read or write the file afterwards. Where its filesystem has no locks, it is exchanged for a
    temporary file that is named after it.
    """
    operation = fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)
    try:
        try:
            fcntl.flock(file, operation)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
            name = hashlib.sha256(os.fsencode(os.path.realpath(file.name))).hexdigest()[:16]
            with open(Path(tempfile.gettempdir(), f"metrix-{os.getuid()}-{name}.lock"), "ab") as substitute:
                os.dup2(substitute.fileno(), file.fileno(), inheritable=False)
            fcntl.flock(file, operation)
    except BlockingIOError:
        return False
    return True


def make_runnable(file: Path) -> None:
    """Sets the run bits, if the filesystem has any."""
    with contextlib.suppress(OSError):
        file.chmod(file.stat().st_mode | 0o111)


def make_folder(folder: Path) -> None:
    """Makes a folder for the user's work, and guards those of WORK_FOLDERS that exist.

    `git clean -x` deletes an ignored folder unless that is a repository of its own. So each gets the least
    that git takes for one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for git in (each / ".git" for each in WORK_FOLDERS if os.access(each, os.W_OK) and each.is_dir()):
        if not (git / "HEAD").exists():
            for name in ("objects", "refs"):
                (git / name).mkdir(parents=True, exist_ok=True)
            (git / "HEAD").write_text("ref: refs/heads/main\n")


def make_private(file: Path) -> None:
    """Leaves only the owner's permissions, if the filesystem has any."""
    with contextlib.suppress(OSError):
        file.chmod(file.stat().st_mode & 0o700)


def same_file(one: Path, other: Path) -> bool:
    """Under any two names, whether or not it exists yet."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


@contextlib.contextmanager
def new_file(path: Path, private: bool = False, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Writes a file under a temporary name, and renames it, so that a reader never sees a part of it.

    A symbolic link is followed. The file gets no permission that `mode`, or a file that it replaces, lacks.
    """
    if path.exists() and not path.is_file():
        raise MetrixError(f"{path} is not a plain file")
    path = Path(os.path.realpath(path))
    mode &= 0o600 if private else 0o666
    # The name must be short enough for any filesystem, and differ between threads.
    unfinished = path.with_name(f".{path.stem[:32]}.{os.urandom(8).hex()}.new")
    try:
        with open(unfinished, "x+b", opener=functools.partial(os.open, mode=mode)) as file:
            with contextlib.suppress(OSError):  # there is no old file, or the filesystem has no modes
                os.fchmod(file.fileno(), path.stat().st_mode & mode)
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def replace_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """As new_file(), for contents that are at hand. It also makes the folders above."""
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    with new_file(path, mode=mode) as file:
        file.write(data)


@functools.cache
def runnable(program: Path) -> Path:
    """A program that was built for this host; or a copy, if its filesystem will not run it."""
    if os.access(program, os.X_OK):
        return program
    folder = tempfile.mkdtemp(prefix="metrix-")
    atexit.register(shutil.rmtree, folder)
    copy = shutil.copyfile(program, Path(folder, program.name))
    copy.chmod(0o700)
    return copy


def environment_without_make() -> dict[str, str]:
    """Our environment, less what a make that called us would pass on to the next."""
    inherited = ("MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "MAKELEVEL", "STAGE", "UNSOLVED", "PROFILE", "CHECK",
                 "OPT", "EMU", "METRIX_COMMAND")
    return {name: value for name, value in os.environ.items() if name not in inherited}


def make(*arguments: str, capture: bool = False) -> None:
    """Runs make, one at a time in this tree. Its output goes to standard error, or into the BuildError."""
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "lock", "wb") as lock:
        # A make that holds the lock may call us, to build the menu's other kernels.
        if os.environ.get(LOCK_HELD) != lock.name:
            try_lock(lock, wait=True)
        environment = environment_without_make() | {LOCK_HELD: lock.name}
        done = subprocess.run(["make", "-s", *arguments], cwd=TOP, env=environment,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE if capture else 2,
                              stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode != 0:
        raise BuildError(done.stdout or "")


def variant(stage: int | None, unsolved: Collection[int], profile: bool = False,
            check: bool = False, optimised: bool = True) -> tuple[Path, list[str]]:
    """The folder that such a kernel is built in, and the variables that ask make for it."""
    folder, variables = (BUILD / "profile", ["PROFILE=1"]) if profile else (BUILD, [])
    if check:
        folder /= "check"
        variables.append("CHECK=1")
    if not optimised:
        folder /= UNOPTIMISED
        variables.append("OPT=0")
    if stage is not None:
        folder /= f"stage-{stage}"
        variables.append(f"STAGE={stage}")
    if electives := sorted(set(map(str, unsolved))):
        folder /= "-".join(["unsolved", *electives])
        variables.append("UNSOLVED=" + " ".join(electives))
    return folder, variables


def build_image(stage: int | None = None, unsolved: Collection[int] = (), *, profile: bool = False,
                check: bool = False, optimised: bool = True) -> Path:
    """Brings disk.img up to date, with these electives unsolved. With `profile`, it has probes."""
    folder, variables = variant(stage, unsolved, profile, check, optimised)
    make(*variables, "disk")
    return folder / "disk.img"
