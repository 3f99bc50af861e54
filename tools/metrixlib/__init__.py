"""The host side of Metrix: disk images, emulators, and the subcommands of tools/metrix."""
