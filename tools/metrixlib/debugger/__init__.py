"""`make debug`: gdb, which knows source lines and types, in front of an emulator.

    gdb, with inside/ loaded  <-- remote protocol -->  QEMU
                                                       bridge.py  <-- typed commands -->  Bochs's debugger

    session.py     puts a session together; frontend.py starts gdb, and console.py relays the guest's console
    stepping.py    steps and runs forwards, and reverse.py backwards
    timeline.py    reaches any moment of a run, from a checkpoint and a recording (recording.py)
    stops.py       breakpoints and watchpoints
    replica.py     a Bochs that can copy itself (with tools/cloning.c)
    bochs.py       types on Bochs's debugger, for the grader too
    gui.py         starts Bochs's graphical debugger in place of all this
"""
