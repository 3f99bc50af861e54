"""The host side of Metrix. main.py starts here, and a lab's checks may import any of it.

    commands/      the subcommands of tools/metrix
    disk.py        the disk that emulators boot; tree.py holds its files in memory
    ufs/           reading, writing and checking UFS1 volumes
    images/        boot loaders, the media for real PCs, and the disk that is kept between runs
    emulators/     starting Bochs or QEMU, and talking to the guest
    debugger/      gdb in front of an emulator
    measuring/     running measurements; report/, profile/ and peer/ present and compare them
    labs.py        the table of labs; grading/, student/ and instructor/ are the rest of the course
    source/        the source tree: git, checksums, lines of code, and the layers of the kernel
    files/         the host's files: text, spreadsheets, ELF, files with holes, names for output
    host.py        errors, finding and running programs, make; environment.py tidies what they inherit
"""
