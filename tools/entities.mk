# The table of HTML's named character references.

build/html_entities.inc: kernels/text/entity_types.h tools/generate_entities.py
	@mkdir -p $(@D)
	$(PYTHON) tools/generate_entities.py $< $@

src/text/entities.o: build/html_entities.inc
