# Keeps the host's oddities out of the build: an old make, the environment's variables, and sudo.

ifneq ($(filter 3.% 4.0 4.1,$(MAKE_VERSION)),)
$(error this is make $(MAKE_VERSION), and 4.2 or later is needed. On a Mac, use the devcontainer; see docs/setup.md)
endif

# These change what the compiler, the assembler, the linker and the shell's utilities do.
unexport CPATH C_INCLUDE_PATH DEPENDENCIES_OUTPUT GNUTARGET NASMENV POSIXLY_CORRECT GREP_OPTIONS CDPATH

# MAKEFLAGS=-O would hold back the guest's console until it halts.
MAKEFLAGS += --output-sync=none

# Under sudo, commands run as the user, so that they leave nothing of root's behind.
ifdef SUDO_UID
SHELL := /bin/sh mk/as_user.sh /bin/sh
# tools/metrix gives up root for itself, and `sudo make clean` is for removing root's files.
usb clean: private SHELL := /bin/sh
endif
