# INSTRUCTOR ONLY
# A release; see docs/release.md.

.PHONY: dist
dist: ## pack the source, the students' tree and the images, in build/dist/
	@$(INSTALL) course
	@$(METRIX) dist
