"""`bench` on Metrix and on another kernel, in the same emulator. docs/speed.md has the method."""
