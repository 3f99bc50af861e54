# build/compile_commands.json, which tells clangd and VS Code how each source and header is compiled.
#
# It lists every file, built or not, and is the same whichever kernel was built last. So an editor shows the
# labs as solved as this tree has them, and the instruments' own files with their instrument on.

DATABASE := $(BUILD)/compile_commands.json

# $(call compiled,FOLDERS AND FILES,FLAGS). The first group that has a file counts.
compiled = flags: $(filter-out -Werror -mpreferred-stack-boundary=%,$2) files: $(call find_among,$(wildcard $1),%.c %.h)

EDITOR_SOLVED :=
# BEGIN INSTRUCTOR
EDITOR_SOLVED := $(addprefix -D,$(notdir $(LABS))) -DSOLVED_DIRHASH
# END INSTRUCTOR
EDITOR_KERNEL := $(COMMON_CFLAGS) -mregparm=3 $(EDITOR_SOLVED) -DMETRIX_STAGE=$(DEFAULT_STAGE)
EDITOR_HOST := -std=gnu11 -Wall -Wextra -I.

EDITOR_GROUPS := \
	$(call compiled,kern/observe/check,$(EDITOR_KERNEL) -DCHECK) \
	$(call compiled,kern/observe/profile,$(EDITOR_KERNEL) -DPROFILE) \
	$(call compiled,abi arch boot drivers kern mk,$(EDITOR_KERNEL)) \
	$(call compiled,$(PROCESS),$(EDITOR_KERNEL) -DOUTSIDE_KERNEL) \
	$(call compiled,labs/*/fake tests/fakes,-Itests/fakes $(EDITOR_HOST) -DOUTSIDE_KERNEL $(EDITOR_SOLVED)) \
	$(call compiled,labs/*/confine.c tools/*.c,$(EDITOR_HOST)) \
	$(call compiled,user/multicall,$(USER_CFLAGS) -DUTILITIES=UTILITY("cat",cat))
# BEGIN INSTRUCTOR
# The tests compile these themselves.
EDITOR_FAKES := -Itests/fakes $(EDITOR_HOST) $(EDITOR_SOLVED) -DWITHOUT_OBSERVE -DWITHOUT_COMPAT
EDITOR_GROUPS += \
	$(call compiled,tests/host/board,$(filter-out -DWITHOUT_OBSERVE,$(EDITOR_FAKES)) -DOUTSIDE_KERNEL -ffreestanding) \
	$(call compiled,tests/host/ne2000,$(EDITOR_FAKES) -DOUTSIDE_KERNEL) \
	$(call compiled,tests/host/network,$(EDITOR_FAKES) -m32 -ffreestanding) \
	$(call compiled,tests/host/storage tests/host/mutations.c,$(filter-out -Itests/fakes,$(EDITOR_FAKES)) -m32) \
	$(call compiled,tests/host/*.c tests/release tests/system/trust/cut_checker.* tests/system/trust/cut_replay.c,$(EDITOR_HOST))
# END INSTRUCTOR
EDITOR_GROUPS += $(call compiled,user labs tests/guest tests/faults tests/host tests/system,$(USER_CFLAGS))

EDITOR_SETTINGS := $(strip $(CURDIR) $(CC) $(COMPILER_HEADERS) $(EDITOR_GROUPS))
ifneq ($(strip $(file <$(BUILD)/editor-settings)),$(EDITOR_SETTINGS))
$(DATABASE): FORCE
endif

# It comes before the first object, so a mistake in the code cannot keep it from being written. Nor does a
# failure to write it stop the build: a confined grader's tree is read-only.
$(KERNEL_OUT)/settings $(USER_OUT)/settings: | $(DATABASE)
$(DATABASE): export SETTINGS := $(EDITOR_SETTINGS)
$(DATABASE):
	@exec 2>/dev/null; export TOP="$$(pwd -P)" CC='$(CC)' HEADERS=$(subst -isystem ,,$(COMPILER_HEADERS)); \
		printf '%s\n' "$$SETTINGS" | LC_ALL=C awk -f mk/compile_commands.awk >$@.$$$$ && \
		mv -f $@.$$$$ $@ && printf '%s\n' "$$SETTINGS" >$(BUILD)/editor-settings || true
