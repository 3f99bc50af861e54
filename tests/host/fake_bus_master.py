"""One channel's DMA engine, for fake_ide.py. It refuses every table that some real chip would mishandle."""

import struct

START, TO_MEMORY = 0x01, 0x08
ACTIVE, ERROR, INTERRUPT, NOTES = 0x01, 0x02, 0x04, 0x60
LAST = 0x8000
DRIVERS_PAGE = range(0x101000, 0x102000)  # the first that hardware_dma_page() gives
TRANSFER_US = 200


class BusMaster:
    """The table is read, and data moved, at the last moment.

    `fault` may be "never ends", "moves nothing", "corrupts", "bus error" or "stops short".
    """

    def __init__(self, channel):
        self.channel, self.pc = channel, channel.pc
        self.command = self.status = self.notes = self.address = 0
        self.done_at = self.fault = None
        self.table = []  # the last one used, as (address, bytes)

    @property
    def started(self):
        return bool(self.command & START)

    @property
    def has_the_cable(self):
        return self.started and self.status & (ACTIVE | ERROR | INTERRUPT) == ACTIVE

    def read(self, offset):
        self.advance()
        return {0: self.command, 2: self.status}[offset]

    def write(self, offset, value):
        self.advance()
        if offset == 2:
            assert value & NOTES == self.notes, "the BIOS's notes were overwritten"
            self.status &= ~(value & (ERROR | INTERRUPT))
        elif offset == 4:
            assert not self.started, "a new table for an engine that is running"
            self.address = value
        elif value & START:
            self.start(value)
        else:
            self.command, self.done_at = value, None
            self.status &= ~ACTIVE

    def start(self, value):
        assert not self.started, "started twice"
        assert value & TO_MEMORY == self.command, "the direction must be set before the start"
        assert self.pc.controller.load(0x04, 2) & 0x04, "the controller may not use the bus"
        assert self.pc.commands[-1] == (0xC8 if value & TO_MEMORY else 0xCA), "the drive is not doing this"
        assert not self.status & (ERROR | INTERRUPT), "old events would be taken for this transfer's"
        self.command = value
        self.status |= ACTIVE
        if self.channel.for_dma is not None and self.fault != "never ends":
            self.done_at = self.channel.busy_until + TRANSFER_US

    def advance(self):
        """Does what is due by now. Any interrupt of the drive's, PIO's too, leaves its mark in the status."""
        if self.done_at is not None and self.pc.now >= self.done_at:
            self.done_at = None
            self.transfer()
        if self.channel.interrupt_at is not None and self.pc.now >= self.channel.interrupt_at:
            self.status |= INTERRUPT

    def read_table(self):
        assert self.address % 4 == 0, "a misaligned table"
        lent = {at for slot, pieces in self.pc.lent.items() if slot not in self.pc.results
                for start, size in pieces for at in range(start, start + size, 512)}
        self.table, flags = [], 0
        while not flags:
            place = self.address + 8 * len(self.table)
            assert place in DRIVERS_PAGE, "the table is not in the driver's page, or has no end"
            address, size, flags = struct.unpack_from("<IHH", self.pc.memory, place)
            assert flags in (0, LAST) and size > 0 and (address | size) % 4 == 0, "a malformed descriptor"
            assert address >> 16 == (address + size - 1) >> 16, "a descriptor crosses a 64 KB boundary"
            assert all(at in lent or at in DRIVERS_PAGE for at in range(address, address + size, 512)), \
                "memory that belongs to no request"
            self.table.append((address, size))
        return [at for address, size in self.table for at in range(address, address + size, 512)]

    def transfer(self):
        sectors, data, memory = self.read_table(), self.channel.for_dma, self.pc.memory
        reading = bool(self.command & TO_MEMORY)
        assert 512 * len(sectors) == (len(data) if reading else data), "the table's size is not the command's"
        if self.fault == "bus error":
            self.status = self.status & ~ACTIVE | ERROR
            return
        if not reading:
            data = b"".join(memory[at:at + 512] for at in sectors)
        if self.fault in ("corrupts", "stops short"):
            data = data[:-1] + bytes([data[-1] ^ 1])
        if reading and self.fault != "moves nothing":
            for index, at in enumerate(sectors):
                memory[at:at + 512] = data[512 * index:512 * (index + 1)]
        if self.fault != "stops short":
            self.status &= ~ACTIVE
        self.channel.proceed(data)  # the drive stays busy for a while, and then interrupts
