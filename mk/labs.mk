# Which labs of mk/labs.txt this build solves: the course's up to STAGE, and every elective but UNSOLVED.

LABS := $(shell awk '/^[1-9]/ { print $$4 "/" $$1 "/" $$3 }' mk/labs.txt)
lab_numbers = $(notdir $(patsubst %/,%,$(dir $(filter $1/%,$(LABS)))))
COURSE := $(call lab_numbers,course)
ELECTIVES := $(call lab_numbers,elective)

ifneq ($(filter-out 0 $(COURSE),$(STAGE))$(word 2,$(STAGE)),)
$(error STAGE is "$(STAGE)", but must be $(shell echo 0 $(COURSE) | sed 's/ /, /g; s/\(.*\),/\1 or/'))
endif
ifneq ($(filter-out $(ELECTIVES),$(UNSOLVED)),)
$(error UNSOLVED is "$(UNSOLVED)", but the electives are $(ELECTIVES))
endif

# A students' tree has no flags left to switch. Its stage only tells the tests which labs to expect: those
# that came solved, and those that the student has begun.
ifneq ($(wildcard labs/handout.txt),)
REACHED := $(shell awk '$$1 == "stage" { print $$2 + 0 } /^[0-9]/ { print $$1 }' \
	labs/handout.txt $(wildcard labs/begun.txt))
DEFAULT_STAGE := $(lastword $(filter $(REACHED),0 $(COURSE)))
else
DEFAULT_STAGE := $(lastword $(COURSE))
endif

KERNEL_STAGE := $(or $(STAGE),$(DEFAULT_STAGE))
SOLVED_LABS := $(wordlist 1,$(KERNEL_STAGE),$(COURSE)) $(filter-out $(UNSOLVED),$(ELECTIVES))
SOLVED := $(foreach lab,$(SOLVED_LABS),-D$(notdir $(filter course/$(lab)/% elective/$(lab)/%,$(LABS))))
# BEGIN INSTRUCTOR
# The shipped kernel also solves one of lab 2's challenges. A stage is what a student can get, so none does.
SOLVED += $(if $(STAGE),,-DSOLVED_DIRHASH)
# END INSTRUCTOR

# Each choice is built apart: in stage-2, unsolved-5-7 or stage-2/unsolved-5.
VARIANT := $(if $(STAGE),/stage-$(STAGE))$(if $(UNSOLVED),/unsolved-$(shell echo $(sort $(UNSOLVED)) | tr ' ' -))
