"""The host's half of lab 4's tests. The rubric has each one's rule. All times are in microseconds."""

import itertools

from metrixlib.emulators import INSTRUCTIONS_PER_SECOND
from metrixlib.grading.guest import Run
from metrixlib.grading.sweep import sweep_ticks
from metrixlib.grading.trial import Trial

SECOND = 1_000_000
TICK = 10_000
TOLERANCE, SLACK = 0.03, 500
UNOPTIMISED_SLOWNESS = 3  # those two allow for the kernel's own work, which takes longer with OPT=0
SPLIT_POINTS = 15
METADATA_SECTORS = 64
MODE = "rusage.mode"
EXACT_MODES = (2, 3)


def laps(run: Run, timer: str = "ran") -> list[float]:
    """How long each load really took, by Bochs's count."""
    run.ticks(timer)  # fails if there is none
    return [lap * SECOND / INSTRUCTIONS_PER_SECOND for lap in run.laps[timer]]


def charges(run: Run) -> list[int]:
    return [int(value) for value in run.values("charged")]


def judge(trial: Trial, what: str, charged: float, ran: float, at_most: float = 0, ticks: int = 0) -> None:
    """The truth is `ran`, or lies between that and `at_most`, give or take so many clock ticks."""
    slowness = UNOPTIMISED_SLOWNESS if trial.bench.kernel.is_unoptimised else 1
    slack = (ran * TOLERANCE + SLACK) * slowness + ticks * TICK
    trial.between(f"microseconds {what}, which by Bochs's count ran for {ran:.0f}", charged,
                  round(max(ran - slack, 0)), round((at_most or ran) + slack))


def run_time(trial: Trial) -> None:
    run = trial.case("own", "run", trial.random.randint(100_000, 200_000))
    judge(trial, "charged to a process", run.number("charged"), sum(laps(run)))


def running_slice(trial: Trial) -> None:
    run = trial.case("own", "bursts", 5)
    for charged, ran in zip(charges(run), laps(run)):
        judge(trial, "charged, with no switch since, to a process", charged, ran)


def sleep(trial: Trial) -> None:
    run = trial.case("own", "rest")
    for how, charged, ran in zip(("slept", "was stopped"), charges(run), laps(run)):
        judge(trial, f"charged to a process that {how}", charged, ran)


def split(trial: Trial) -> None:
    lesser, greater = trial.random.randint(40_000, 70_000), trial.random.randint(200_000, 250_000)
    for user, system in (lesser, greater), (greater, lesser):
        run = trial.case("own", "mix", user, system)
        computed, ran = sum(laps(run)), sum(laps(run) + laps(run, "copied"))
        judge(trial, "charged to a process", run.number("charged"), ran)
        truth = round(100 * computed / ran)
        trial.between(f"the percentage of user time, which is really {truth}",
                      100 * run.number("user") // run.number("charged"),
                      truth - SPLIT_POINTS, truth + SPLIT_POINTS)


def children(trial: Trial) -> None:
    run = trial.case("family", "rivals")
    truths = [int(count) * laps(run)[0] for count in run.values("yardsticks")]
    for charged, ran in zip(charges(run), truths):
        judge(trial, "that wait4 reports for a child", charged, ran)
    judge(trial, "in RUSAGE_CHILDREN for three children", run.number("children"), sum(truths))
    trial.between("microseconds in RUSAGE_SELF for forking and waiting", run.number("own"), 0, TICK / 2)


def grandchildren(trial: Trial) -> None:
    has_modes = MODE in trial.kstat("knob")  # they are a later milestone
    for at_exit, at_wait in [(3, 3), (2, 2), (1, 1), (2, 3), (3, 2)] if has_modes else [(3, 0)]:
        if has_modes:
            trial.set_knob(MODE, at_exit)
        generations = trial.random.randint(3, 4)
        run = trial.case("family", "chain", generations, at_wait)
        ran = sum(laps(run))
        modes = f"mode {at_exit}" + ("" if at_wait in (0, at_exit) else f" and then {at_wait}")
        for name, where in ("charged", "from wait4"), ("children", "in RUSAGE_CHILDREN"):
            judge(trial, f"{where}, in {modes}, for {generations} generations", run.number(name), ran,
                  at_most=ran + generations * SLACK, ticks=generations if at_exit == 1 else 0)


def unwaited(trial: Trial) -> None:
    run = trial.case("family", "unwaited")
    for state in "uncollected", "stopped", "zombie":
        trial.expect(f"microseconds in RUSAGE_CHILDREN, with only {state} children", run.number(state), 0)
    for name, what, ran in (("so far", "that wait4 reports for a stopped child", laps(run)[0]),
                            ("children", "in RUSAGE_CHILDREN for a child that left orphans", sum(laps(run)))):
        judge(trial, what, run.number(name), ran, at_most=ran + 4 * SLACK)


def short_lived(trial: Trial) -> None:
    run = trial.case("family", "brief", 8)
    for charged, ran, lived in zip(charges(run), laps(run), laps(run, "lived")):
        judge(trial, "that wait4 reports for a child", charged, ran, at_most=lived)


def hours(trial: Trial) -> None:
    skips, seconds = trial.random.randint(49, 52), trial.random.randint(1770, 1800)
    trial.start()
    run = trial.case("family", "hours", skips, seconds)
    ran = skips * seconds
    for source in "RUSAGE_SELF", "wait4", "RUSAGE_CHILDREN", "times":
        trial.between(f"seconds from {source}, for a child that ran for {ran}", run.number(source) // SECOND,
                      int(ran * (1 - TOLERANCE)), ran + 2)
    trial.between("the percentage of user time, when half of the ticks were in user mode",
                  100 * run.number("user") // run.number("wait4"), 25, 75)


def change_mode(trial: Trial, old: int, new: int) -> None:
    run = trial.case("own", "change_mode", old, new)
    judge(trial, f"charged, across a change from mode {old} to {new}, to a process", run.number("charged"),
          sum(laps(run)), ticks=1 if 1 in (old, new) else 0)


def knob(trial: Trial) -> None:
    trial.expect(f"{MODE} at boot", trial.counter(MODE), 3)
    for value in 0, 4:
        trial.set_knob(MODE, value, gives="ERANGE")
    trial.start(options=[f"{MODE}=1"])
    trial.expect(f"{MODE}, set to 1 on the boot line", trial.counter(MODE), 1)
    change_mode(trial, 1, 3)
    for old, new in itertools.product((3, 2, 1), repeat=2):
        change_mode(trial, old, new)


def whole_ticks(trial: Trial) -> None:
    trial.set_knob(MODE, 1)
    run = trial.case("own", "mix", trial.random.randint(60_000, 90_000), trial.random.randint(20_000, 40_000))
    charged = run.number("charged")
    judge(trial, "charged in mode 1 to a process", charged, sum(laps(run) + laps(run, "copied")), ticks=1)
    trial.between(f"how far {charged} microseconds are from a whole number of ticks",
                  min(charged % TICK, -charged % TICK), 0, 10)
    trial.between("microseconds charged in mode 1 to a process that no tick finds",
                  trial.case("own", "dodge", 10).number("charged"), 0, TICK)
    run = trial.case("counts", "clock_reads")
    trial.between(f"the rise in clock.pit_reads in mode 1, over {run.number('ticks')} ticks of switching",
                  run.number("reads"), 0, run.number("ticks") // 4)


def shortfall(trial: Trial) -> None:
    elapsed = {}
    for mode, least, most in (2, 1, 25), (3, -0.5, 0.5):
        trial.set_knob(MODE, mode)
        run = trial.case("family", "baldwin", 500)
        elapsed[mode], ran = run.ticks("ran"), sum(laps(run))
        percentage = round(100 * (1 - run.number("charged") / ran), 2)
        trial.between(f"the percentage of a loop of forks that mode {mode} charges to nobody", percentage,
                      least, most)
        trial.remark(f"mode {mode} falls short by {percentage}%")
    trial.ratio("that loop in mode 2, against mode 3", elapsed[2], elapsed[3], at_least=1.002)


def childrens_split(trial: Trial, mode: int) -> None:
    lesser, greater = trial.random.randint(20_000, 30_000), trial.random.randint(120_000, 150_000)
    for user, system in (lesser, greater), (greater, lesser):
        run = trial.case("family", "mixed", user, system)
        computed, ran = sum(laps(run)), sum(laps(run) + laps(run, "copied"))
        truth = round(100 * computed / ran)
        for source in "wait4", "RUSAGE_CHILDREN":
            charged = run.number(source)
            judge(trial, f"from {source} in mode {mode}, for two generations", charged, ran,
                  at_most=ran + 2 * SLACK,
                  ticks=2 if mode == 1 else 0)
            trial.between(f"the percentage of that which is user time, and is really {truth}",
                          100 * run.number(f"{source} user") // charged, truth - SPLIT_POINTS,
                          truth + SPLIT_POINTS)


def every_mode(trial: Trial) -> None:
    for mode in 1, 2, 3:
        trial.set_knob(MODE, mode)
        childrens_split(trial, mode)
    trial.set_knob(MODE, 2)
    trial.case("own", "monotonic")
    trial.case("own", "other_calls")
    trial.set_knob(MODE, 1)
    trial.case("own", "other_calls")


def interrupts(trial: Trial) -> None:
    trial.start()
    places = 0
    for call, old, new in (("getrusage", 1, 1), ("getrusage", 3, 3), ("clock_gettime", 1, 1),
                           ("clock_gettime", 3, 3),
                           ("times", 1, 1), ("procs", 1, 1), ("knob", 3, 1), ("knob", 1, 3), ("knob", 3, 3),
                           ("exit", 2, 2)):
        places += sweep_ticks(trial, "interrupts", call, old, new, repeats=1
                              if call in ("procs", "exit") else 3)
    trial.remark(f"a tick came at each of {places} places")


def dodger(trial: Trial) -> None:
    for mode in EXACT_MODES:
        trial.set_knob(MODE, mode)
        run = trial.case("own", "dodge", trial.random.randint(10, 15))
        judge(trial, f"charged in mode {mode} to a dodger", run.number("charged"), sum(laps(run)))


def switches(trial: Trial) -> None:
    trial.case("counts", "switches")
    trial.case("counts", "waits")


def sums(trial: Trial) -> None:
    for mode in (3, 2, 1) if MODE in trial.kstat("knob") else (0,):
        if mode:
            trial.set_knob(MODE, mode)
        trial.case("sums", "generations")


def failures(trial: Trial) -> None:
    trial.start(disk={})
    trial.without_leaks("sums", "failures")


def disk(trial: Trial) -> None:
    kilobytes = 8 * trial.random.randint(8, 11)
    sectors = 2 * kilobytes
    trial.start(disk={})
    run = trial.case("counts", "disk", kilobytes)
    for step, least, spare in (
            ("writing a new file", sectors, METADATA_SECTORS),
            ("writing it again while it is dirty", 0, METADATA_SECTORS), ("flushing it", 0, METADATA_SECTORS),
            ("reading it from the disk", sectors, sectors - 1), ("reading it from the cache", 0, 0),
            ("writing to a raw disk", sectors, METADATA_SECTORS),
            ("a child's reading", sectors, 2 * sectors), ("a child's writing", sectors, METADATA_SECTORS)):
        trial.between(f"sectors counted for {step} ({kilobytes} KB)", run.number(step), least, least + spare)
    trial.case("counts", "sectors", kilobytes)


def call_speed(trial: Trial, at_most: float) -> None:
    run = trial.case("counts", "calls")
    trial.ratio("getpid against 100 instructions", run.ticks("getpid"), run.ticks("ran"), at_most=at_most)


def switch_speed(trial: Trial, at_most: float) -> None:
    run = trial.case("counts", "round_trips")
    trial.ratio("pipes between two processes, against one", run.ticks("together"), run.ticks("alone"),
                at_most=at_most)
