"""Lab 0's tests. Each finds the true values on the machine, and compares the student's findings with them.

A report never gives a true value: the student can run the grader, and finding the value is the exercise.
"""

import math
import re
import statistics
from collections.abc import Callable

from metrixlib.emulators import INSTRUCTIONS_PER_SECOND
from metrixlib.files.text import to_text
from metrixlib.grading.guest import Run
from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial

from .stepping import NUMBERS, Call, Watch, instructions_by_function

FOLDER = "labs/00-measuring"
FINDINGS = f"{FOLDER}/findings.txt"
NANOSECONDS_PER_INSTRUCTION = 1e9 / INSTRUCTIONS_PER_SECOND
TOLERANCE = 0.3  # for another compiler, and another way to write a loop
PROBED_FUNCTION = 4  # more instructions in each, as the kernel with probes has frames and no tail calls
BUSY_CALLS = 500_000
SAMPLES = 10
STUDENTS_T = 2.262  # for 95% confidence and 9 degrees of freedom


def near(value: float, truth: float, tolerance: float = TOLERANCE, slack: float = 0) -> bool:
    return abs(value - truth) <= tolerance * truth + slack


def parse_number(word: str) -> float:
    value = float(int(word, 16) if word.lower().startswith("0x") else word)
    if not math.isfinite(value):
        raise ValueError(word)
    return value


def parse_numbers(text: str) -> list[float]:
    return [parse_number(word) for word in text.replace(",", " ").split()]


class Findings:
    """The student's file, and the marks of one test, in which every finding has an equal share."""

    def __init__(self, trial: Trial) -> None:
        self.lines: dict[str, str] = {}
        self.trial, self.judged = trial, 0
        self.wrong: list[str] = []
        for line in to_text(trial.submitted(FINDINGS)).splitlines():
            name, _, value = line.partition("#")[0].partition(":")
            if value.strip():
                self.lines[name.strip().lower()] = value.strip().strip('"')

    def require(self, *names: str) -> None:
        """Saves a boot when there is nothing to mark."""
        if not self.lines.keys() & names:
            raise Failure.of(f"a value for {', '.join(names)}", "nothing", at=FINDINGS)

    def judge(self, name: str, right: Callable[[str], bool]) -> None:
        self.judged += 1
        if name not in self.lines:
            self.wrong.append(f"{name} is blank")
            return
        try:
            problem = "" if right(self.lines[name]) else "is wrong"
        except (ValueError, OverflowError):
            problem = "is not in the form that the file's comment asks for"
        if problem:
            self.wrong.append(f"{name}: {self.lines[name][:80]!r} {problem}")

    def number(self, name: str, truth: float, tolerance: float = 0, slack: float = 0) -> None:
        self.judge(name, lambda text: near(parse_number(text), truth, tolerance, slack))

    def share(self) -> float:
        report = Failure.of("the values that the handout's steps give", "\n".join(self.wrong), at=FINDINGS)
        if len(self.wrong) == self.judged:
            raise report
        if self.wrong:
            self.trial.remark(str(report))
        return 1 - len(self.wrong) / self.judged


def start_with(trial: Trial, program: str) -> None:
    trial.start(files={f"/bin/{program}": trial.submitted(f"build/{FOLDER}/{program}")})


# The debugger


def follow_specimen(trial: Trial, findings: Findings) -> Watch:
    findings.require("login")
    if not re.fullmatch(r"[\w.@+-]{1,64}", login := findings.lines["login"], re.ASCII):
        raise Failure.of("up to 64 letters, digits and . _ @ + -", repr(login[:80]),
                         at=f"login in {FINDINGS}")
    start_with(trial, "specimen")
    watch = Watch(trial, "getpid")
    trial.expect("specimen's exit status", trial.run("/bin/specimen", login).status, 0)
    return watch


def arguments(trial: Trial) -> float:
    watch = follow_specimen(trial, findings := Findings(trial))
    call = watch.quietest()
    trial.remark(f"for the login {findings.lines['login']}")
    findings.number("number", call.registers["eax"])
    findings.number("token", call.registers["ebx"])
    findings.judge("word", lambda text: text == call.text)
    findings.number("uid", watch.made("setuid")[-1].registers["ebx"])
    return findings.share()


def trap(trial: Trial) -> float:
    call = follow_specimen(trial, findings := Findings(trial)).quietest()
    findings.number("user-cs", call.user_cs)
    findings.number("kernel-cs", call.kernel_cs)
    findings.number("stack-bytes", call.stack_bytes())
    findings.number("instructions", len(call.steps), slack=3)
    return findings.share()


# The benchmark


def printed_time(run: Run, command: str) -> float:
    if run.status or not re.fullmatch(r"\d{1,15}(\.\d+)?", run.output.strip(), re.ASCII):
        raise Failure.of("one number, and exit status 0", f"status {run.status}: {run.output[:200]}",
                         at=command)
    return float(run.output)


def true_time(trial: Trial, call: str, count: int = 200) -> float:
    return trial.case("calls", "repeat", call, count).ticks("calls") / count * NANOSECONDS_PER_INSTRUCTION


def benchmark(trial: Trial) -> None:
    start_with(trial, "calltime")
    for call in NUMBERS:
        command = f"calltime {call} {trial.random.randint(2000, 5000)}"
        printed = printed_time(trial.run(*f"/bin/{command}".split()), command)
        if not near(printed, true_time(trial, call)):
            raise Failure.of(f"the nanoseconds of one call, within {TOLERANCE:.0%}", f"{printed:g}",
                             at=command)
    watch = Watch(trial)
    for call in NUMBERS:
        watch.calls.clear()
        trial.run("/bin/calltime", call, count := trial.random.randint(20, 40))
        made = [each for each in watch.made(call) if call != "write" or each.registers["edx"] == 1]
        trial.between(f"the calls that `calltime {call} {count}` makes", len(made), count, 2 * count + 10)


def times(trial: Trial) -> float:
    (findings := Findings(trial)).require(*(f"time-{call}" for call in NUMBERS))
    for call in NUMBERS:
        findings.number(f"time-{call}", true_time(trial, call), TOLERANCE)
    return findings.share()


# The profile


def row_fits(text: str, call: Call) -> bool:
    """Only the kernel with probes has a function for dispatch, so the way in and out is one part."""
    entry, dispatch, copy_in, work, copy_out, leaving = parse_numbers(text)
    whole, inside, copied_in, copied_out = map(instructions_by_function, (
        call.steps, call.inside("sys_"), call.inside("copy_from_user"), call.inside("copy_to_user")))
    parts = [(entry + dispatch + leaving, whole - inside), (work, inside - copied_in - copied_out),
             (copy_in, copied_in), (copy_out, copied_out)]
    return all(part.total() * (1 - TOLERANCE) - 1 <= value
               <= part.total() * (1 + TOLERANCE) + 1 + PROBED_FUNCTION * len(part) for value, part in parts)


def evans(trial: Trial) -> float:
    (findings := Findings(trial)).require("busiest", *(f"evans-{call}" for call in NUMBERS))
    trial.start()
    for name in NUMBERS:
        watch = Watch(trial, name)
        trial.case("calls", "repeat", name, 1)
        watch.close()
        call = watch.quietest()
        findings.judge(f"evans-{name}", lambda text: row_fits(text, call))
        if name == "gettimeofday":
            counts = instructions_by_function(call.inside("sys_"))
            findings.judge("busiest", lambda text: counts[text.split(".")[0]] >= 0.8 * max(counts.values()))
    return findings.share()


# Noise


def busy(trial: Trial) -> float:
    start_with(trial, "calltime")
    command = f"yes >/dev/null & calltime getpid {BUSY_CALLS}"
    run = trial.shell(f"PATH=/bin; {command}; kill $!")
    truth = run.elapsed * NANOSECONDS_PER_INSTRUCTION / BUSY_CALLS
    if not near(printed := printed_time(run, command), truth):
        raise Failure.of("the time that really passed, for each call", f"{printed:g}", at=command)
    (findings := Findings(trial)).number("busy", truth, TOLERANCE)
    return findings.share()


def spread(trial: Trial) -> float:
    (findings := Findings(trial)).require("samples")
    try:
        samples = parse_numbers(findings.lines["samples"])
    except (ValueError, OverflowError):
        samples = []
    if len(samples) != SAMPLES or not 0 < min(samples) < max(samples) < 1e9:
        raise Failure.of(f"{SAMPLES} times in nanoseconds, not all the same", findings.lines["samples"][:200],
                         at=f"samples in {FINDINGS}")
    deviation = statistics.stdev(samples)
    for name, truth in [("mean", statistics.mean(samples)), ("deviation", deviation),
                        ("interval", STUDENTS_T * deviation / math.sqrt(SAMPLES))]:
        findings.number(name, truth, 0.01, slack=0.05)
    return findings.share()
