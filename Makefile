# The front door; `make help` lists the targets. The rules are in mk/, and they
# find sources by wildcard, so a new file needs no change here.

.DEFAULT_GOAL := all

include mk/host.mk
include mk/variables.mk
include mk/labs.mk
include mk/common.mk
include mk/kernel.mk
include mk/user.mk
include mk/image.mk
include mk/media.mk
include mk/course.mk
include mk/debug.mk
include mk/measure.mk
include mk/bench.mk
include mk/grade.mk
include mk/ports.mk
include $(wildcard labs/*/build.mk)
include mk/exercises.mk
include mk/editor.mk
# BEGIN INSTRUCTOR
include mk/dist.mk
include mk/budget.mk
# END INSTRUCTOR

# CMD travels in the environment, unexpanded, so that neither make nor this
# host's shell reads its quotes and dollar signs.
unexport CMD
export METRIX_COMMAND := $(value CMD)
MAKEOVERRIDES :=

INSTALL := sh tools/packages.sh install build

.PHONY: all run test test-full lint doctor clean help

all: $(MEDIA) ## build build/metrix.img, metrix.iso, metrix-floppy.img and metrix.elf

run: ## boot to a shell; with CMD='...', run one command line
	@$(INSTALL) $(or $(EMU),bochs)
	@$(METRIX) run $(KERNEL_OPTIONS) $(EMU:%=--emu %) \
		$(if $(METRIX_COMMAND),-- "$$METRIX_COMMAND")

test: ## run the tests
	@$(INSTALL) bochs qemu test
	@TEST_STAGE=$(STAGE) $(METRIX) test

test-full: ## run the tests, the slow ones too
	@$(INSTALL) bochs qemu test
	@TEST_STAGE=$(STAGE) $(METRIX) test --full

# BEGIN INSTRUCTOR
.PHONY: test-trust
test-trust: ## run only the tests of real programs, power cuts, faults and bad input
	@$(INSTALL) bochs qemu test
	@$(METRIX) test --trust
# END INSTRUCTOR

lint: ## check warnings, layout, types and the layering of folders
	@$(INSTALL) lint
	@$(METRIX) lint

doctor: ## name what this host lacks, and try to boot, debug and grade
	@sh tools/packages.sh doctor; missing=$$?; $(METRIX) doctor && exit $$missing

# These hold results, which building again would not bring back.
MEASUREMENTS := $(wildcard build/measure build/bench build/results)
REMOVE_BUILD := $(if $(MEASUREMENTS),find build/ -mindepth 1 -maxdepth 1 $(MEASUREMENTS:%=! -path %) \
	-exec rm -rf {} +,rm -rf build)

clean: ## remove build/; your measurements, and the files that you made inside Metrix, stay
	@$(REMOVE_BUILD) 2>/dev/null || { sh mk/unwritable.sh "$$(find build ! -writable -print -quit)" >&2; exit 1; }
	$(if $(MEASUREMENTS),@echo 'Your measurements are still in $(MEASUREMENTS).')
	$(if $(BUILDING),@sh mk/stale.sh $(BUILD))

help: ## show this list
	@sed -n 's/^\([a-z0-9-]*\):.* ## /\1 /p' Makefile mk/*.mk $(wildcard labs/*/build.mk) | \
		while read -r name text; do printf 'make %-12s %s\n' "$$name" "$$text"; done
	@printf '%s\n' '' \
		'STAGE=n           labs 1 to n solved (0 to 4), built under build/stage-n/' \
		'PROFILE=1         a kernel with probes for `kprof -e`, built under build/profile/' \
		'CHECK=1           a kernel that reports its own bugs, built under build/check/' \
		'OPT=0             an unoptimised kernel, for the debugger, built under build/unoptimised/' \
		'UNSOLVED=5        an elective left unsolved, built under build/unsolved-5/' \
		'WITHOUT=net       a kernel without that folder' \
		'EMU=qemu          use QEMU in place of Bochs' \
		'CROSS=i686-elf-   the prefix of a cross compiler' \
		'V=1               show each command of the build' \
		'' 'A target that does not take a variable refuses it, and names those that do.' \
		'tools/metrix run --help has more ways to run.'
