"""The part that runs inside gdb, in gdb's own Python. It begins in start.py."""

import importlib
import re
from collections.abc import Callable
from typing import Any

gdb: Any = importlib.import_module("gdb")
Value = Any  # a gdb.Value: an object in the guest, with its C type
Action = Callable[[str], None]

summaries: dict[str, str] = {}  # for `help metrix`


def quoted(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


def command(name: str, listed: bool = True) -> Callable[[Action], Action]:
    """Makes a function of its argument text into a command of gdb's, with its docstring as the help."""
    def define(action: Action) -> Action:
        class Command(gdb.Command):  # type: ignore[misc]
            __doc__ = action.__doc__

            def invoke(self, argument: str, from_terminal: bool) -> None:
                if listed and not gdb.selected_thread():
                    raise gdb.GdbError("The machine is off.")
                try:
                    action(argument.strip())
                except gdb.error as error:
                    raise gdb.GdbError(str(error)) from None  # this kind is shown without a traceback

        Command(name, gdb.COMMAND_USER)
        if listed:
            summaries[name] = action.__doc__ or ""
        return action
    return define
