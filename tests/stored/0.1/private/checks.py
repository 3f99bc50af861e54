from metrixlib.grading.results import Failure
from metrixlib.grading.trial import Trial


def stored(trial: Trial) -> None:
    name, target = trial.name(), trial.name(100)
    trial.case("mine", "store", name, target)
    trial.halt()
    trial.fsck()
    trial.reboot()
    trial.expect("readlink after a reboot", trial.case("mine", "show", name).value("target"), target)


def counted(trial: Trial, at_least: int) -> None:
    before = trial.counter("namei.components")
    trial.shell("ls /bin/sh")
    if (walked := trial.counter("namei.components") - before) < at_least:
        raise Failure.of(f"at least {at_least} components", walked)
