# The benchmarks of docs/bench.md, docs/speed.md and docs/book/.

.PHONY: bench
bench: ## run the benchmarks under Bochs; with TESTS='...', only those; with PEER=linux, beside Linux
	@set -f; $(METRIX) bench $(if $(EMU),--emu $(EMU)) $(if $(STAGE),--stage $(STAGE)) \
		$(if $(PEER),--peer="$$PEER") -- $$TESTS

.PHONY: book
book: ## measure again, and rewrite the tables of docs/book/
	@$(METRIX) book

# BEGIN INSTRUCTOR
.PHONY: baseline speed-page
baseline: ## renew the instruction counts that make test holds the kernel to
	@$(METRIX) baseline

speed-page: ## measure again, and rewrite the tables and the plot of docs/speed.md
	@$(METRIX) speed-page
# END INSTRUCTOR
