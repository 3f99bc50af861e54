# What every part of the build shares: the tools, the flags for a 486, and
# stamps. All paths are relative, so the tree may live in a path with a space.

MAKEFLAGS += --no-builtin-rules --no-print-directory
MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 1)
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: FORCE

# In `make clean all`, the cleaning must finish first.
ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

ifneq ($(filter-out 1,$(PROFILE)),)
$(error PROFILE is "$(PROFILE)", but must be 1 or not given)
endif
ifneq ($(filter-out 1,$(CHECK))$(and $(CHECK),$(PROFILE)),)
$(error CHECK is "$(CHECK)", but must be 1 or not given, and does not go with PROFILE)
endif
ifneq ($(filter-out 0,$(OPT))$(word 2,$(OPT))$(and $(OPT),$(PROFILE)),)
$(error OPT is "$(OPT)", but must be 0 or not given, and does not go with PROFILE)
endif

# User programs are the same at every stage, so only the kernel and the image go to OUT.
BUILD := build
OUT := $(BUILD)$(if $(PROFILE),/profile)$(if $(CHECK),/check)$(if $(OPT),/unoptimised)$(VARIANT)

# These goals must work whatever is wrong with the compiler or with build/.
BUILDING := $(filter-out clean doctor help,$(or $(MAKECMDGOALS),all))

ifneq ($(BUILDING),)
UNWRITABLE := $(shell sh mk/stale.sh $(BUILD))
ifneq ($(.SHELLSTATUS),0)
$(error $(if $(UNWRITABLE),$(shell sh mk/unwritable.sh $(UNWRITABLE) >&2))cannot build in $(BUILD)/)
endif
endif

# Other goals install what they need in their recipes. This one compiles before its recipe could, except with -n.
ifeq ($(BUILDING)$(findstring n,$(firstword -$(MAKEFLAGS))),all)
$(shell $(CROSS:%=CROSS=%) sh tools/packages.sh install build >&2)
ifneq ($(.SHELLSTATUS),0)
$(error the packages that Metrix is built with are missing)
endif
endif

# A host that is not an x86 needs a cross compiler.
ifeq ($(origin CROSS),undefined)
ifeq ($(filter x86_64 amd64 i%86,$(shell uname -m)),)
CROSS := $(if $(shell command -v i686-elf-gcc),i686-elf-,i686-linux-gnu-)
endif
endif

CC := $(CROSS)gcc
LD := $(CROSS)ld
AR := $(CROSS)ar
NM := $(CROSS)nm
STRIP := $(CROSS)strip
OBJDUMP := $(CROSS)objdump
NASM := nasm
# The tools ignore PYTHONPATH and its kind, and read and write UTF-8 in any locale.
PYTHON := python3 -E -s -X utf8
METRIX := $(PYTHON) tools/metrix

# The stages, the handouts and the wrong solutions share most of their objects. An object does not name the
# folder that it was built in, so ccache, if it is installed, can serve them all. It fails unless it can write
# to its folders, which we check once, when the first file is compiled.
CCACHE = $(eval CCACHE := $(shell exec 2>/dev/null; set -- "$$(ccache -k cache_dir)" "$$(ccache -k temporary_dir)" && \
	mkdir -p "$$@" && [ -z "$$(find "$$@" -maxdepth 2 -type d ! -writable)" ] && echo ccache))$(CCACHE)

# Our tools start make with -s, and then it is the shell that has to show the commands.
Q := $(if $(call switch,V),$(if $(findstring s,$(firstword $(filter-out -%,$(MAKEFLAGS)))),@set -x;),@)

# Only `make lint` sets WERROR: a newer compiler's warning must not stop a student's build.
# With DWARF 5, the addr2line of binutils 2.40 puts some lines of headers in the file that includes them.
COMMON_CFLAGS := -m32 -march=i486 -Wa,-march=i486 -ffreestanding -fno-pie -fno-stack-protector \
	-fcf-protection=none -gdwarf-4 -fno-omit-frame-pointer -fno-strict-aliasing \
	-fno-asynchronous-unwind-tables -pipe -std=gnu11 -Wall -Wextra $(if $(WERROR),-Werror) -nostdinc -I. \
	-include mk/magic_breakpoint.h
COMPILER_HEADERS := -isystem "$(shell $(CC) -print-file-name=include 2>/dev/null)"
NASMFLAGS := -f elf32 -g -F dwarf -I. $(if $(WERROR),-Werror)
COMMON_LDFLAGS := -m elf_i386 -static -z noexecstack --build-id=none

# `make run` installs the distribution's compiler. Nothing can install any other.
ifneq ($(BUILDING),)
ifneq ($(filter-out i686-linux-gnu-,$(CROSS)),)
ifeq ($(shell command -v $(CC)),)
$(error CROSS is "$(CROSS)", but there is no $(CC) on the PATH. CROSS is all that comes before "gcc", as in CROSS=i686-elf-)
endif
endif
ifneq ($(findstring /clang/,$(COMPILER_HEADERS)),)
$(error $(CC) is really clang, and Metrix needs GCC. Install it (`sudo apt-get install gcc`) and put it first on the \
	PATH, or give its prefix, as in CROSS=x86_64-linux-gnu-. On a Mac, use the devcontainer; see docs/setup.md)
endif
endif

# $(call find,FOLDERS,PATTERNS): the matching files at any depth.
find = $(if $1,$(call find_among,$(wildcard $(addsuffix /*,$1)),$2))
find_among = $(sort $(filter $2,$1) $(call find,$(filter-out $2 %.h,$1),$2))

# $(eval $(call stamp,FILE,VARIABLE)): FILE is rewritten when the variable's value changes. Depending
# on it rebuilds a target after changes that file times do not show: other flags, a deleted source.
# It must be newer than the last build, so the recipe waits for the clock to tick: on FAT, up to two seconds.
define stamp
ifneq ($$(strip $$(file <$1)),$$(strip $$($2)))
$1: FORCE
endif
$1:
	@mkdir -p $$(@D)
	@[ ! -e $$@ ] || { echo >$$@.before; until echo >$$@; [ $$@ -nt $$@.before ]; do sleep 0.01; done; rm $$@.before; }
	@printf '%s\n' '$$(subst ','\'',$$($2))' >$$@
endef

# Goes before a compiler's command, so that one make shows no message twice.
ONCE := sh mk/once.sh $(BUILD)/messages/$(shell date +%s%N)

# $(call compile,FLAGS) and $(assemble): the recipes for an object and its dependency file.
compile = $(Q)mkdir -p $(@D) && \
	$(ONCE) $(CCACHE) $(CC) $1 "-ffile-prefix-map=$$PWD=." $(COMPILER_HEADERS) -MMD -MP -c $< -o $@
# NASM 2.16 leaves included files out when it lists dependencies while assembling, hence two runs.
assemble = $(Q)mkdir -p $(@D) && $(NASM) $(NASMFLAGS) -M -MP -MT $@ -MF $(@:.o=.d) $< && \
	$(NASM) $(NASMFLAGS) $< -o $@

# $(call check_opcodes,BINARY,FUNCTIONS): fails if BINARY needs more than a 486 outside FUNCTIONS.
check_opcodes = $(Q)$(OBJDUMP) -d -M intel --no-show-raw-insn $1 | \
	awk -v binary=$1 -v guarded='$2' -f mk/opcodes.awk

# For `make doctor`.
.PHONY: try-compiler
try-compiler:
	@echo 'int probe;' | $(CC) $(COMMON_CFLAGS) -x c -c - -o /dev/null || \
		{ echo '$(CC) cannot make 486 code; set CROSS to the prefix of one that can' >&2; exit 1; }
	@echo "$(CC) $$($(CC) -dumpversion) makes 486 code"
