# Lab 6's fake card: this build's Pro/100 driver, compiled for the host and put beside the kernel.

FAKE_FOLDER := labs/06-pro100/fake
FAKE := $(OUT)/pro100-fake
FAKE_OUT := $(KERNEL_OUT)/fake
FAKE_SOURCES := $(wildcard $(FAKE_FOLDER)/*.c drivers/net/pro100*.c) drivers/net/card.c tests/fakes/kstat.c
FAKE_OBJECTS := $(FAKE_SOURCES:%.c=$(FAKE_OUT)/%.o)
FAKE_CFLAGS := -std=gnu11 -g -O2 -fno-strict-aliasing -Wall -Wextra $(if $(WERROR),-Werror) \
	-DOUTSIDE_KERNEL -Itests/fakes -I. $(SOLVED)
CONFINE := $(BUILD)/host/confine

.PHONY: pro100-fake
pro100-fake: $(FAKE) ## build lab 6's fake card around the driver, as build/pro100-fake

# The sanitizer's calls, without the sanitizer: see machine.c.
$(FAKE_OUT)/drivers/%.o: FAKE_CFLAGS += -fsanitize=thread --param tsan-instrument-func-entry-exit=0

$(FAKE_OUT)/%.o: %.c $(KERNEL_OUT)/settings
	$(Q)mkdir -p $(@D)
	$(Q)$(ONCE) $(HOST_CC) $(FAKE_CFLAGS) -MMD -MP -c $< -o $@

$(FAKE): $(FAKE_OBJECTS) $(KERNEL_OUT)/sources
	$(Q)$(HOST_CC) -static $(FAKE_OBJECTS) -o $@

grading-tools: $(CONFINE)
$(CONFINE): labs/06-pro100/confine.c
	$(Q)mkdir -p $(@D)
	$(Q)$(HOST_CC) -O1 -Wall -Wextra $< -o $@

-include $(FAKE_OBJECTS:.o=.d)
