# INSTRUCTOR ONLY
# A release; see docs/instructor.md.

.PHONY: dist
dist: ## pack the source, the students' tree and the images, in build/dist/
	@$(INSTALL) course
	@$(METRIX) dist
