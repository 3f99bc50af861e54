"""The host's half of lab 1's tests."""

from metrixlib.grading.trial import Trial


def stored(trial: Trial) -> None:
    name, target = trial.name(), trial.name(trial.random.randint(60, 200))
    trial.case("links", "store", name, target)
    trial.halt()
    trial.fsck()
    trial.expect("the target on the disk", trial.files()[f"{trial.directory}/{name}"].data.decode(), target)
    trial.reboot()
    trial.expect("readlink after a reboot", trial.case("links", "show", name).value("target"), target)


def speed(trial: Trial, at_most: float) -> None:
    run = trial.case("links", "speed")
    trial.ratio("stat through a link, against stat", run.ticks("link"), run.ticks("file"), at_most)
