"""The host's half of lab 3's tests. The rubric has each one's rule."""

from metrixlib.emulators import INSTRUCTIONS_PER_SECOND
from metrixlib.grading.sweep import sweep_ticks
from metrixlib.grading.trial import Trial

INSTRUCTIONS_PER_MILLISECOND = INSTRUCTIONS_PER_SECOND / 1000
LONGEST_EXEC_MILLISECONDS = 100


def waits(trial: Trial) -> None:
    trial.expect("the order of events", "; ".join(trial.case("borrow", "waits").values("event")),
                 "the child has slept; the child has computed; vfork returns in the parent")


def wakes_at_exec(trial: Trial) -> None:
    waking = trial.case("borrow", "exec").ticks("waking") / INSTRUCTIONS_PER_MILLISECOND
    trial.between("milliseconds from the child's execve to the parent's return", waking,
                  0, LONGEST_EXEC_MILLISECONDS)


def repeated(trial: Trial) -> None:
    trial.case("cost", "repeat", 1)  # what is allocated once, on first use, is no leak
    count = trial.random.randint(200, 400)
    gauges = trial.settled_gauges()
    vforks, forks = trial.counter("process.vforks"), trial.counter("process.forks")
    trial.case("cost", "repeat", count)
    trial.expect(f"the rise in process.vforks after one fork and {count} vforks",
                 trial.counter("process.vforks") - vforks, count)
    trial.expect("the rise in process.forks", trial.counter("process.forks") - forks, count + 1)
    for name, value in trial.settled_gauges().items():
        trial.between(f"the change in {name} after {count} vforks", value - gauges[name],
                      -(count // 10), count // 10)


def failures(trial: Trial) -> None:
    for case in "failed_vfork", "failed_exec":
        trial.case("accidents", case)


def ticks(trial: Trial) -> None:
    for case in "caught_in_vfork", "killed_in_vfork", "killed_in_exit":
        trial.remark(f"{case}: a tick at each of {sweep_ticks(trial, 'accidents', case, repeats=2)} places")


def shell(trial: Trial) -> None:
    texts = {trial.name(): trial.name(40) for _ in range(trial.random.randint(3, 6))}
    commands = [f"/bin/echo {text} >draft; ./missing 2>/dev/null; cp draft {name}; rm draft"
                for name, text in texts.items()]
    run = trial.shell("; ".join([*commands, "echo done"]))
    trial.expect("what the shell printed", run.output, "done\n")
    trial.halt()
    trial.fsck()
    found = {path.rpartition("/")[2]: node.data for path, node in trial.files().items() if node.data}
    trial.expect("the files, as the host reads them", dict(sorted(found.items())),
                 {name: f"{text}\n".encode() for name, text in sorted(texts.items())})


def no_copy(trial: Trial) -> None:
    tables, pages = trial.random.randint(5, 6), trial.random.randint(100, 200)
    run = trial.case("cost", "tables", tables, pages)
    trial.between(f"further pages that a child takes when its parent has {tables} more page tables",
                  run.number("large") - run.number("small"), -tables // 2, tables // 2)
    trial.expect("the rise in fork.pages_copied and fork.pages_shared", run.number("inherited"), 0)
    trial.between(f"faults as the parent writes to {pages} of its pages again", run.number("faults"),
                  0, pages // 10)


def flat_speed(trial: Trial, at_most: float) -> None:
    kilobytes = trial.random.randint(4096, 8192)
    run = trial.case("cost", "speed", kilobytes)
    trial.ratio(f"vfork with {kilobytes} KB of heap, against none", run.ticks("large"), run.ticks("small"),
                at_most=at_most)


def gain(trial: Trial, at_least: float) -> None:
    trial.set_knob("fork.copy_on_write", 1)
    run = trial.case("cost", "speed", 0)
    trial.ratio("fork against vfork", run.ticks("fork"), run.ticks("small"), at_least=at_least)
