# Running the course. Arguments reach the tools through the environment, so a path may hold spaces.

# $(call require,VARIABLE,EXAMPLE)
require = @[ -n "$$$1" ] || { echo 'Say which $1, as in: make $@ $1=$2' >&2; exit 2; }

.PHONY: begin submit adopt

begin: ## in a students' tree, note that LAB=n begins here, or at AT=commit
	$(call require,LAB,1)
	@$(INSTALL) git
	@$(METRIX) begin $(if $(AT),--at='$(AT)') -- "$$LAB"

submit: ## pack what is handed in for LAB=n
	$(call require,LAB,1)
	@$(METRIX) submit -- "$$LAB"

adopt: ## in a students' tree, install the solution or corrected handout FILE=f
	$(call require,FILE,solution-2.zip)
	@$(INSTALL) git
	@$(METRIX) adopt $(if $(call switch,ALONE),--alone) -- "$$FILE"
# BEGIN INSTRUCTOR

.PHONY: handout solution gradescope mutants

handout: ## with DIR=d [STAGE=n] [ASSIGN="5 7"], make or correct a students' repository
	$(call require,DIR,../students)
	@$(INSTALL) course
	@$(METRIX) handout $(if $(STAGE),--stage $(STAGE)) $${ASSIGN+--assign "$$ASSIGN"} -- "$$DIR"

solution: ## pack the solution of LAB=n alone, for a student who is stuck
	$(call require,LAB,2)
	@$(INSTALL) course
	@$(METRIX) solution $${HANDOUT:+--handout="$$HANDOUT"} -- "$$LAB"

gradescope: ## build Gradescope's autograder for LAB=n
	$(call require,LAB,1)
	@$(INSTALL) course
	@$(METRIX) gradescope -- "$$LAB"

mutants: ## with LAB=n [COUNT=25] [SEED=1], make bugs in its solution, and list those that score 100
	$(call require,LAB,1)
	@$(INSTALL) course bochs qemu grade
	@$(METRIX) mutants --lab="$$LAB" $${COUNT:+--count="$$COUNT"} $${SEED:+--seed="$$SEED"}
# END INSTRUCTOR
