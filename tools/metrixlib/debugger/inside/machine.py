"""Commands for the guest's console, and for Bochs's own debugger."""

import contextlib
import os
import select
import signal
import sys
import termios
import threading
import tty

from . import command, gdb, program

LEAVE_KEY = b"\x1d"
STDIN = 0
POLL_SECONDS = 0.05

# Bochs's commands that gdb has no better use for. The rest need `bochs` in front.
BOCHS_COMMANDS = ("r", "reg", "regs", "sreg", "creg", "dreg", "fpu", "page", "xp", "u", "calc", "ptime",
                  "print-stack", "lb", "pb", "vb", "sb", "sba", "blist", "bpe", "bpd", "unwatch", "setpmem",
                  "modebp", "trace-reg", "trace-mem", "ldsym", "slist", "crc", "writemem",
                  "info tab", "info gdt", "info idt", "info tss", "info cpu", "info eflags", "info device")
REVERSE_COMMANDS = ("reverse-stepi", "reverse-nexti", "reverse-step", "reverse-next", "reverse-finish",
                    "reverse-continue")
NO_PAST = "QEMU does not repeat a run exactly, so it cannot go backwards. Leave out EMU=qemu, and Bochs will."


def pass_to_bochs(line: str) -> None:
    if not line:
        raise gdb.GdbError("Usage: bochs COMMAND; `bochs help` lists them.")
    if not gdb.selected_thread():
        raise gdb.GdbError("The machine is off.")
    if line in ("c", "cont", "continue"):
        gdb.execute("continue")  # Ctrl-C would not reach Bochs's own
        return
    before = gdb.newest_frame().pc()
    program.prepare_to_run()
    gdb.execute(f"monitor {line}")
    # It may have run the machine, or changed it.
    gdb.execute("maintenance flush register-cache", to_string=True)
    gdb.execute("maintenance flush dcache", to_string=True)
    program.settle()
    if gdb.newest_frame().pc() != before:
        gdb.execute("frame")


def add_bochs_commands() -> None:
    @command("bochs")
    def bochs(line: str) -> None:
        """bochs COMMAND: any command of Bochs's; r, creg, page, u, lb, info tab and others need no prefix."""
        pass_to_bochs(line)

    def add(name: str) -> None:
        def action(arguments: str) -> None:
            """A command of Bochs's; see `bochs help`."""
            pass_to_bochs(f"{name} {arguments}".strip())
        command(name, listed=False)(action)

    for name in BOCHS_COMMANDS:
        add(name)


def relay_keys(keys: int, stopped: threading.Event) -> None:
    while not stopped.is_set():
        if select.select([STDIN], [], [], POLL_SECONDS)[0]:
            typed, leave, _ = (os.read(STDIN, 1024) or LEAVE_KEY).partition(LEAVE_KEY)
            os.write(keys, typed)
            if leave:
                os.kill(os.getpid(), signal.SIGINT)
                return


def add_console_commands(keys: int) -> None:
    @command("type")
    def type_line(line: str) -> None:
        """type LINE: types a line on the guest's console, to be read once the guest runs and has prompted."""
        os.write(keys, os.fsencode(line) + b"\r")

    @command("console")
    def console(_: str) -> None:
        """console: continues with your keyboard connected to the guest, until a breakpoint or Ctrl-]."""
        if not os.isatty(STDIN):
            raise gdb.GdbError("`console` needs a terminal; in a script, use `type LINE` and `continue`.")
        print("Your keys now go to Metrix. Ctrl-] comes back to the debugger.")
        sys.stdout.flush()
        saved, stopped = termios.tcgetattr(STDIN), threading.Event()
        relay = threading.Thread(target=relay_keys, args=(keys, stopped))
        try:
            tty.setraw(STDIN, termios.TCSANOW)
            mode = termios.tcgetattr(STDIN)
            mode[tty.OFLAG] = saved[tty.OFLAG]  # gdb's own lines end in a bare newline
            termios.tcsetattr(STDIN, termios.TCSANOW, mode)
            relay.start()
            gdb.execute("continue")
        finally:
            stopped.set()
            relay.join()
            with contextlib.suppress(termios.error):
                termios.tcsetattr(STDIN, termios.TCSANOW, saved)


def add_refusal(name: str, reason: str) -> None:
    def action(_: str) -> None:
        """Says why a command cannot work here."""
        raise gdb.GdbError(reason)
    command(name, listed=False)(action)


def refuse_console_commands(reason: str) -> None:
    for name in ("type", "console"):
        add_refusal(name, reason)


def refuse_what_cannot_be_replayed(emulator: str) -> None:
    """gdb's own recorder knows nothing of interrupts or devices, and would show a past that never was."""
    is_bochs = emulator == "bochs"
    add_refusal("refuse-past", "Bochs needs no `record`: the reverse- commands work already." if is_bochs
                else NO_PAST)
    for name in ("record", *([] if is_bochs else REVERSE_COMMANDS)):
        gdb.execute(f"define hook-{name}\nrefuse-past\nend")
