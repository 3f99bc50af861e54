# The benchmarks of docs/bench.md.

.PHONY: bench
bench: ## run the benchmarks under Bochs; with TESTS='...', only those
	@set -f; $(METRIX) bench $(if $(EMU),--emu $(EMU)) $(if $(STAGE),--stage $(STAGE)) -- $$TESTS
