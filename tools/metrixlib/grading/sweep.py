"""Moves the clock interrupt across a system call, to find what it does with interrupts unmasked.

A case makes the call through interrupted_call(), once in each of its rounds. The first time, we follow it
instruction by instruction. In each later round we stop it at one of those, and have the processor halt there
until the next tick. To the kernel, one instruction was slow and the tick came in the middle of the call.

Only memory that is not the stack can be shared with the interrupt. So a tick before an instruction that
touches no such memory does the same as one before the next that does, and is left out.
"""

import re
from collections import Counter

from ..emulators import INSTRUCTIONS_PER_SECOND
from .guest import KERNEL_START, Guest
from .results import Failure, labelled
from .trial import Trial

STEPS_TO_KERNEL = 5  # from the message to the end of the `int`; see labs/support/lab.h
LONGEST_CALL = 30_000
ROUNDS_IN_A_RUN = 50
INTERRUPT_FLAG = 0x200
# hlt, and a magic breakpoint. They go over the start of a function that only the boot runs.
STALL, STALL_PLACE = bytes.fromhex("f4 66 87 db"), "kmain"
# A round starts just after a tick, so a much shorter halt was ended by some other interrupt.
SHORTEST_STALL = INSTRUCTIONS_PER_SECOND // 200
MOST_STOPS = 50
NEXT_INSTRUCTION = re.compile(r" [0-9a-f]{4}:([0-9a-f]{8,16}) \(.*?\): (.*?) *;")


class Sweep:
    def __init__(self, guest: Guest) -> None:
        self.bochs, self.kernel = guest.bochs, guest.kernel
        if (stall := self.kernel.address_of(STALL_PLACE)) is None:
            raise Failure.of(f"a function {STALL_PLACE} among the kernel's symbols", "there is none")
        self.stall = stall + 1  # Bochs may remember what it decoded at the very start
        self.bochs.write(self.stall, STALL)
        self.places: list[int] = []  # still to be tried: how many instructions into the call
        self.tried = 0
        self.latest = ""

    def can_be_interrupted(self) -> int | None:
        """If the processor is in the kernel with interrupts unmasked, returns where."""
        registers = self.bochs.registers()
        unmasked = registers["eip"] >= KERNEL_START and registers["eflags"] & INTERRUPT_FLAG
        return registers["eip"] if unmasked else None

    def follow(self, repeats: int) -> None:
        """Of an instruction in a loop, only the last few turns are tried."""
        passed, output = [], self.bochs.run(f"s {STEPS_TO_KERNEL}")
        for count in range(LONGEST_CALL):
            found = NEXT_INSTRUCTION.search(output)
            if not found or int(found[1], 16) < KERNEL_START or found[2] == "hlt":
                break
            shares = found[2] == "cli" or "ptr" in found[2] and "ss:" not in found[2]
            if shares and (address := self.can_be_interrupted()):
                passed.append((count, address))
            output = self.bochs.run("s")
        seen: Counter[int] = Counter()
        for count, address in reversed(passed):
            seen[address] += 1
            self.places += [count] if seen[address] <= repeats else []

    def interrupt(self) -> None:
        if not self.places:
            return
        count = self.places.pop()
        self.bochs.run(f"s {STEPS_TO_KERNEL + count}")
        if not (address := self.can_be_interrupted()):
            return
        self.latest = f"a tick {count} instructions into the call, in {self.kernel.function_at(address)}"
        start, halted = self.bochs.instructions, False
        for _ in range(MOST_STOPS):
            if not halted:
                self.bochs.ask(f"set eip = {self.stall:#x}")
            halted = not self.bochs.resume()
            if not halted and self.bochs.instructions - start >= SHORTEST_STALL:
                break
        if not halted:  # otherwise the interrupt never returned, which Guest will report
            self.bochs.ask(f"set eip = {address:#x}")
            self.tried += 1


def sweep_ticks(trial: Trial, program: str, case: str, *arguments: object, repeats: int = 20) -> int:
    """Runs `PROGRAM CASE ROUNDS ARGUMENT...` until each place has had its tick. Returns their number."""
    guest = trial.guest
    sweep = Sweep(guest)
    try:
        guest.on_call = lambda: sweep.follow(repeats)
        trial.case(program, case, 1, *arguments)
        guest.on_call = sweep.interrupt
        while left := len(sweep.places):
            trial.case(program, case, min(left, ROUNDS_IN_A_RUN), *arguments)
            trial.between("calls that the case made", left - len(sweep.places), 1, left)
    except Failure as failure:
        raise Failure(f"{labelled('with', sweep.latest or 'no clock tick yet')}\n{failure}",
                      failure.kind) from None
    finally:
        guest.on_call = None
    return sweep.tried
