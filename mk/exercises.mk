# Programs that a student writes or studies, which are not on the shipped disk: those that a lab's question
# asks for, and any that its build.mk has added to EXERCISE_SOURCES.

QUESTION_SOURCES := $(wildcard labs/*/question.c)
EXERCISE_SOURCES += $(QUESTION_SOURCES)
QUESTION := $(patsubst %.c,$(BUILD)/%,$(filter labs/0$(LAB)-%,$(QUESTION_SOURCES)))

.PHONY: exercises question

exercises: $(EXERCISE_SOURCES:%.c=$(BUILD)/%)

question: $(QUESTION) ## run question.c, the program that LAB=n asks you for
	@[ -n '$(QUESTION)' ] || { echo "LAB is \"$$LAB\", but must be that of one of these: $(QUESTION_SOURCES)" >&2; exit 2; }
	@$(INSTALL) bochs
	@$(METRIX) run --put $(QUESTION):/tmp/question -- '/tmp/question; rm /tmp/question'

$(EXERCISE_SOURCES:%.c=$(BUILD)/%): $(BUILD)/%: $(call user_objects,%.c) $(RUNTIME)
	$(link_program)

-include $(patsubst %.o,%.d,$(call user_objects,$(EXERCISE_SOURCES)))
