# The benchmarks of docs/bench.md, docs/speed.md, docs/scaling.md and docs/book/.

.PHONY: bench
bench: ## run the benchmarks under Bochs; with TESTS='...', only those; with PEER=linux, beside Linux
	@set -f; $(METRIX) bench $(if $(EMU),--emu $(EMU)) $(if $(STAGE),--stage $(STAGE)) \
		$(if $(PEER),--peer="$$PEER") -- $$TESTS

.PHONY: book
book: ## measure again, and rewrite the tables of docs/book/
	@$(METRIX) book

.PHONY: scaling scaling-program
scaling: ## measure growth with the load, the boot, and the least memory; with PARTS='...', only those
	@set -f; $(METRIX) scaling -- $$PARTS

# It stays out of /bin, where it would take room on every small medium.
SCALING_OBJECTS := $(call user_objects,$(wildcard user/scaling/*.c))
scaling-program: $(USER_OUT)/scaling
$(USER_OUT)/scaling: $(SCALING_OBJECTS) $(RUNTIME)
	$(link_program)

-include $(SCALING_OBJECTS:.o=.d)

# BEGIN INSTRUCTOR
.PHONY: baseline speed-page
baseline: ## renew the instruction counts that make test holds the kernel to
	@$(METRIX) baseline

speed-page: ## measure again, and rewrite the tables and the plot of docs/speed.md
	@$(METRIX) speed-page
# END INSTRUCTOR
