# `make grade`, and what the grader needs besides a kernel: the labs' test programs, the proctor that runs
# them, and an fsck for this host, which may be unable to run i386 programs.

LAB_TEST_SOURCES := $(wildcard labs/*/tests/*.c labs/*/instructor/private/tests/*.c)
LAB_TESTS := $(LAB_TEST_SOURCES:%.c=$(BUILD)/%)
LAB_SUPPORT_SOURCES := $(filter-out %/proctor.c %/runner.c,$(sort $(wildcard labs/support/*.c)) $(GUEST_SUPPORT_SOURCES))
PROCTOR := $(BUILD)/labs/support/proctor

HOST_CC := gcc
HOST_FSCK := $(BUILD)/host/fsck
HOST_FSCK_SOURCES := $(wildcard user/bin/fsck/*.c) user/lib/device.c user/lib/survey.c kern/ufs/format.c

.PHONY: grade grading-tools lab-tests

grade: ## score LAB=n; TEST=name runs one test, and SEED=n repeats a run
	@$(INSTALL) bochs grade
	@$(METRIX) grade $(if $(LAB),--lab '$(LAB)') $(if $(STAGE),--stage $(STAGE)) \
		$(UNSOLVED:%=--unsolved %) $(if $(OPT),--unoptimised) \
		$(if $(SEED),--seed '$(SEED)') $(if $(TEST),--test '$(TEST)')

grading-tools: $(ROOT).done $(PROCTOR) $(HOST_FSCK)
lab-tests: $(PROCTOR) $(LAB_TESTS)

$(LAB_TESTS): $(BUILD)/%: $(call user_objects,%.c $(LAB_SUPPORT_SOURCES)) $(RUNTIME)
	$(link_program)

$(PROCTOR): $(call user_objects,labs/support/proctor.c labs/support/host.c) $(RUNTIME)
	$(link_program)

# The host's own headers stand in for those that define types and errors.
$(HOST_FSCK): $(HOST_FSCK_SOURCES) $(wildcard user/bin/fsck/*.h) user/lib/device.h user/lib/ufs.h kern/ufs/format.h
	$(Q)mkdir -p $(@D)/abi $(@D)/kern/lib
	$(Q)for header in abi/types.h abi/errno.h kern/lib/string.h; do echo '#include <string.h>' >$(@D)/$$header; done
	$(Q)$(HOST_CC) -O1 -I$(@D) -I. $(HOST_FSCK_SOURCES) -o $@

-include $(patsubst %.o,%.d,$(call user_objects,$(LAB_TEST_SOURCES) $(wildcard labs/support/*.c)))
