"""Runs a driver's real source on the host, with fake devices behind its ports and a virtual clock."""

import ctypes
import shutil
import subprocess
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_uint, c_uint16, c_uint32, c_void_p
from pathlib import Path

TOP = Path(__file__).parents[2]


def compile_driver(output, *patterns):
    """Builds the kernel's sources that match, with the stand-in headers in front of the kernel's."""
    sources = [source for pattern in patterns for source in TOP.glob(pattern)]
    subprocess.run(["gcc", "-shared", "-fPIC", "-ffreestanding", "-O1", "-Wl,-Bsymbolic", "-DOUTSIDE_KERNEL",
                    "-DWITHOUT_COMPAT", "-Itests/fakes", "-I.", "-Wall", "-Wextra",
                    "-Werror", "-Wno-int-to-pointer-cast",  # the kernel's addresses have 32 bits
                    "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error", "-o", output,
                    "tests/fakes/kstat.c", "tests/host/board/kernel.c", "kern/io/elevator.c", *sources],
                   check=True, cwd=TOP)
    return output


class FakePC:
    """A fresh copy of a driver. A subclass supplies the ports: read, write, read_words and write_words."""

    def __init__(self, library, folder):
        self.kernel = ctypes.CDLL(shutil.copy(library, folder))
        self.now = 0  # microseconds; only delays advance it, as on an infinitely fast bus
        self.timer = None
        self.log = ""
        self.failures = []
        self.callbacks = []
        self.hook("on_read", self.read, c_uint32, c_uint32, c_uint)
        self.hook("on_write", self.write_wide, None, c_uint32, c_uint, c_uint32)
        self.hook("on_read_words", self.read_words, None, c_uint16, c_void_p, c_size_t)
        self.hook("on_write_words", self.write_words, None, c_uint16, c_void_p, c_size_t)
        self.hook("on_delay", self.delay, None, c_uint32)
        self.hook("on_timer", self.set_timer, None, c_int)
        self.hook("on_log", self.add_to_log, None, c_char_p)

    def hook(self, name, function, *signature):
        def guarded(*arguments):
            try:
                return function(*arguments)
            except Exception as failure:  # it cannot pass through C, so call() raises it
                self.failures.append(failure)
                return 0
        self.callbacks.append(CFUNCTYPE(*signature)(guarded))
        c_void_p.in_dll(self.kernel, name).value = ctypes.cast(self.callbacks[-1], c_void_p).value

    def call(self, name, *arguments):
        result = getattr(self.kernel, name)(*arguments)
        if self.failures:
            raise self.failures[0]
        return result

    def kstat(self, name):
        self.kernel.kstat_find.restype = ctypes.POINTER(c_uint32)
        return self.kernel.kstat_find(name.encode()).contents

    def delay(self, microseconds):
        self.now += microseconds

    def set_timer(self, milliseconds):
        self.timer = None if milliseconds < 0 else self.now + 1000 * milliseconds

    def add_to_log(self, text):
        self.log += text.decode()

    def read(self, port, size=1):
        raise AssertionError(f"read of port {port:#x}")

    def write_wide(self, port, size, value):
        assert size == 1, f"wide write to port {port:#x}"
        self.write(port, value)

    def write(self, port, *data):
        raise AssertionError(f"access to port {port:#x}")

    read_words = write_words = write
