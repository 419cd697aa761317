.PHONY: demo

# Built and then run, because go run would report Ctrl-C as a failure of its own.
demo: build ## Play the demo on a local fleet (SCENES=a,b picks scenes, KEEP=1 leaves the fleet up)
	cd test && go build -ldflags '-s -w' -o ../bin/lab/demo ./demo
	@bin/lab/demo -scenes '$(SCENES)' $(if $(KEEP),-keep)
