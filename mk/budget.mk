# INSTRUCTOR ONLY
# How much a student has to read; see docs/budget.md.

.PHONY: budget
budget: ## count the kernel's lines of code, and fail if they are over budget
	@$(METRIX) budget $(if $(call switch,V),--list)
