"""`make debug`: gdb, which knows source lines and types, in front of an emulator.

    gdb, with inside/ loaded  <-- remote protocol -->  QEMU
                                                       bridge.py  <-- typed commands -->  Bochs's debugger

session.py starts them all and relays the guest's console. gui.py starts Bochs's graphical debugger instead.
"""
