# Stepping through the kernel; see docs/debugging.md.

# Like CMD, these travel in the environment, so that no shell reads them.
unexport AT PROGRAM
debug: export METRIX_AT := $(value AT)
debug: export METRIX_PROGRAM := $(value PROGRAM)

.PHONY: debug
debug: ## stop in a debugger; takes LAB=n TEST=name, AT=function, CMD='...' and more
	@sh tools/packages.sh install build
	@$(METRIX) debug $(KERNEL_OPTIONS) $(EMU:%=--emu %) $(if $(call switch,GUI),--gui) \
		$(if $(call switch,SERVE),--serve) \
		$(if $(value AT),--at "$$METRIX_AT") $(if $(value PROGRAM),--program "$$METRIX_PROGRAM") \
		$(if $(LAB),--lab '$(LAB)') $(if $(TEST),--test '$(TEST)') $(if $(SEED),--seed '$(SEED)') \
		$(if $(NIC),--nic $(NIC)) $(if $(METRIX_COMMAND),-- "$$METRIX_COMMAND")
