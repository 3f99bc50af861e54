# Lab 0's programs. mk/exercises.mk builds them.

LAB0_SOURCES := $(wildcard labs/00-measuring/*.c)
# BEGIN INSTRUCTOR
LAB0_SOURCES += $(wildcard labs/00-measuring/instructor/submission/labs/00-measuring/*.c)
# END INSTRUCTOR
EXERCISE_SOURCES += $(LAB0_SOURCES)

.PHONY: lab0
lab0: $(LAB0_SOURCES:%.c=$(BUILD)/%) ## build lab 0's programs, in build/labs/00-measuring/
