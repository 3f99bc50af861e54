"""Move any image in build/ that a guest has written to into .metrix/; `make clean` calls this."""

import argparse

from ..images import safekeeping


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> int:
    safekeeping.rescue_all()
    return 0
