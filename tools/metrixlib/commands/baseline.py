# INSTRUCTOR ONLY
"""Renew the instruction counts that `make test` holds the kernel to, and show those that changed."""

import argparse
import contextlib

from .. import disk, host
from ..measuring import baseline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> int:
    host.install("build", "bochs")
    now = baseline.measure(disk.read_system(host.build_image()))
    with contextlib.suppress(host.MetrixError):
        old = baseline.load()
        for row, count in now.instructions.items():
            if old.instructions.get(row, count) != count:
                print(old.change(now, row))
        if old.compiler != now.compiler:
            print(f"The baseline was by {old.compiler}. Only {now.compiler} is now held to "
                  f"{baseline.MOST_GROWTH:.0%}, so CI should use that.")
    now.save()
    host.say(f"saved in {baseline.PATH.relative_to(host.TOP)}")
    return 0
