# Running the course. Arguments reach the tools through the environment, so a path may hold spaces.

# $(call require,VARIABLE,EXAMPLE)
require = @[ -n "$$$1" ] || { echo 'Say which $1, as in: make $@ $2' >&2; exit 2; }

# BEGIN INSTRUCTOR
.PHONY: handout

handout: ## with DIR=d [STAGE=n] [ASSIGN="5 7"], make or correct a students' repository
	$(call require,DIR,DIR=../students)
	@$(INSTALL) course
	@$(METRIX) handout $(if $(STAGE),--stage $(STAGE)) $${ASSIGN+--assign "$$ASSIGN"} -- "$$DIR"
# END INSTRUCTOR
