# Stepping through the kernel; see docs/debugging.md.

# Like CMD, these travel in the environment, so that no shell reads them.
unexport AT PROGRAM
debug: export METRIX_AT := $(value AT)
debug: export METRIX_PROGRAM := $(value PROGRAM)

.PHONY: debug
debug: ## stop in a debugger; takes AT=function, PROGRAM=name, CMD='...', NIC=card and GUI=1
	@sh tools/packages.sh install build
	@$(METRIX) debug $(KERNEL_OPTIONS) $(EMU:%=--emu %) $(if $(call switch,GUI),--gui) \
		$(if $(value AT),--at "$$METRIX_AT") $(if $(value PROGRAM),--program "$$METRIX_PROGRAM") \
		$(if $(NIC),--nic $(NIC)) $(if $(METRIX_COMMAND),-- "$$METRIX_COMMAND")
