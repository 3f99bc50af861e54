"""gdb's breakpoints in Bochs.

Bochs's own cost the guest nothing, but there are few, and an inlined function needs one for each copy. Beyond
them we plant int3 in the kernel, stop Bochs where that trap arrives, and take the trap back.
"""

from .bochs import KERNEL_BASE, Bochs, Refused

INT3, IRET = b"\xcc", b"\xcf"
EXIT_CODE_SIZE = 64


class Breakpoints:
    def __init__(self, bochs: Bochs, symbols: dict[str, int]) -> None:
        self.bochs = bochs
        self.symbols = symbols
        self.numbers: dict[int, int] = {}  # Bochs's, by address
        self.planted: dict[int, bytes] = {}  # the byte that int3 replaced, by address
        self.catcher: int | None = None
        self.iret = 0  # the address of one

    def __contains__(self, address: int) -> bool:
        return address in self.numbers or address in self.planted

    def add(self, address: int) -> None:
        if address in self:
            return
        if address < KERNEL_BASE or not self.bochs.has_trap_table():
            self.numbers[address] = self.bochs.add_breakpoint(address)
            return
        try:
            # Leave some for user programs, and for the student's own `lb`.
            self.numbers[address] = self.bochs.add_breakpoint(address, spare_first_kind=True)
        except Refused:
            self.plant(address)

    def plant(self, address: int) -> None:
        if self.catcher is None:
            exit_code = self.symbols["restore_registers"]
            self.iret = exit_code + self.bochs.read(exit_code, EXIT_CODE_SIZE).index(IRET)
            self.catcher = self.bochs.add_breakpoint(self.symbols["trap_stubs.stub3"])
        original = self.bochs.read(address, len(INT3))
        self.bochs.write(address, INT3)
        self.planted[address] = original

    def remove(self, address: int) -> None:
        if address in self.numbers:
            self.bochs.ask(f"d {self.numbers.pop(address)}")
        if address in self.planted:
            self.bochs.write(address, self.planted.pop(address))
        if self.catcher is not None and not self.planted:
            self.bochs.ask(f"d {self.catcher}")
            self.catcher = None

    def undo_trap(self) -> None:
        """If an int3 of ours has just been executed, returns to it. Only an iret can restore the flags."""
        if not self.planted or (now := self.bochs.registers())["eip"] != self.symbols["trap_stubs.stub3"]:
            return
        if (address := self.bochs.word(now["esp"]) - len(INT3)) in self.planted:
            self.bochs.write(now["esp"], address.to_bytes(4, "little"))
            self.bochs.ask(f"set eip = {self.iret:#x}")
            self.bochs.ask("s")
