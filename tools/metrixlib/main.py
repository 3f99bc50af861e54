"""Finds the subcommands, runs one, and turns failures into one-line messages."""

import argparse
import importlib
import io
import os
import pkgutil
import signal
import sys

from . import commands, environment
from .host import BuildError, MetrixError, describe, say


def make_parser(wanted: str) -> argparse.ArgumentParser:
    """Importing every subcommand is slow, so if one is named, the parser knows only that one."""
    names = {found.name.replace("_", "-"): found.name for found in pkgutil.iter_modules(commands.__path__)}
    parser = argparse.ArgumentParser(prog="tools/metrix", description="Builds, boots and checks Metrix.")
    subparsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
    for name in [wanted] if wanted in names else names:
        module = importlib.import_module(f"{commands.__name__}.{names[name]}")
        text = module.__doc__ or ""
        subparser = subparsers.add_parser(
            name, help=text.partition("\n")[0], description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
        module.add_arguments(subparser)
        subparser.set_defaults(main=module.main)
    return parser


def main() -> int:
    arguments = make_parser("".join(sys.argv[1:2])).parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a character of a name
    # Leaving by an exception stops the emulator, restores the terminal and removes temporary files.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        environment.tidy()
        return int(arguments.main(arguments))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except BuildError as error:
        print(error.log, end="", file=sys.stderr)
        if "MAKELEVEL" not in os.environ:  # or else the make that started us is about to say so
            say(str(error))
        return error.status
    except (MetrixError, OSError) as error:
        say(describe(error))
        return error.status if isinstance(error, MetrixError) else MetrixError.status
