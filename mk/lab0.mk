# Lab 0's programs, which are not on the shipped disk; see labs/00-measuring/README.md.

LAB0_SOURCES := $(wildcard labs/00-measuring/*.c)
# BEGIN INSTRUCTOR
LAB0_SOURCES += $(wildcard labs/00-measuring/instructor/submission/labs/00-measuring/*.c)
# END INSTRUCTOR
LAB0_PROGRAMS := $(LAB0_SOURCES:%.c=$(BUILD)/%)

.PHONY: lab0
lab0: $(LAB0_PROGRAMS) ## build lab 0's programs, in build/labs/00-measuring/

$(LAB0_PROGRAMS): $(BUILD)/%: $(call user_objects,%.c) $(RUNTIME)
	$(link_program)

-include $(patsubst %.o,%.d,$(call user_objects,$(LAB0_SOURCES)))
