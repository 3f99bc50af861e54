# Programs that a student writes or studies, which are not on the shipped disk: lab 0's, and those that a
# lab's question asks for.

LAB0_SOURCES := $(wildcard labs/00-measuring/*.c)
# BEGIN INSTRUCTOR
LAB0_SOURCES += $(wildcard labs/00-measuring/instructor/submission/labs/00-measuring/*.c)
# END INSTRUCTOR
QUESTION_SOURCES := $(wildcard labs/*/question.c)
EXERCISE_SOURCES := $(LAB0_SOURCES) $(QUESTION_SOURCES)
QUESTION := $(patsubst %.c,$(BUILD)/%,$(filter labs/0$(LAB)-%,$(QUESTION_SOURCES)))

.PHONY: lab0 exercises question

lab0: $(LAB0_SOURCES:%.c=$(BUILD)/%) ## build lab 0's programs, in build/labs/00-measuring/
exercises: $(EXERCISE_SOURCES:%.c=$(BUILD)/%)

question: $(QUESTION) ## run question.c, the program that LAB=n asks you for
	@[ -n '$(QUESTION)' ] || { echo "LAB is \"$$LAB\", but must be that of one of these: $(QUESTION_SOURCES)" >&2; exit 2; }
	@$(INSTALL) bochs
	@$(METRIX) run --put $(QUESTION):/tmp/question -- '/tmp/question; rm /tmp/question'

$(EXERCISE_SOURCES:%.c=$(BUILD)/%): $(BUILD)/%: $(call user_objects,%.c) $(RUNTIME)
	$(link_program)

-include $(patsubst %.o,%.d,$(call user_objects,$(EXERCISE_SOURCES)))
