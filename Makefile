# Needs only Python 3.11 or later. Each target creates .venv and installs when it has to.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# A file's tests share their fixtures, so they stay in one process.
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
STUBS_OUT ?= client

.PHONY: help install run demo cluster test test-slow test-cluster lint format stubs revision

help:
	@echo "make run IMAGES=photos/ [CLASSES=a,b]   label a folder of photos"
	@echo "make demo                               run the whole loop on a rendered street"
	@echo "make cluster                            run docker-compose.yml as local processes"
	@echo "make test                               run the quick tests"
	@echo "make test-slow                          run the whole loop and other real trainings"
	@echo "make test-cluster                       run those on Kafka, S3, PostgreSQL and Kubernetes"
	@echo "make lint                               check style, types, imports and stubs"
	@echo "make format                             format the code"
	@echo "make stubs                              regenerate the gRPC stubs from protos/"
	@echo "make revision SERVICE=x MESSAGE=y       write a migration for a changed tables.py"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"yesbox needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

# Before the install, which takes minutes.
ifneq ($(filter run,$(MAKECMDGOALS)),)
ifeq ($(IMAGES),)
$(error Name the photos, as in: make run IMAGES=photos/)
endif
endif

# Some shells hand make a leading ~ as it is, and the quotes would keep it so.
run: $(INSTALLED)
	$(BIN)/yesbox label "$(patsubst ~/%,$(HOME)/%,$(IMAGES))" $(if $(CLASSES),--classes "$(CLASSES)") $(ARGS)

demo: $(INSTALLED)
	$(BIN)/yesbox demo $(ARGS)

cluster: $(INSTALLED)
	deploy/install-servers.sh
	$(BIN)/python -m deploy.local_cluster $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest $(IN_PARALLEL) $(ARGS)

test-slow: $(INSTALLED)
	$(BIN)/python -m pytest $(IN_PARALLEL) -m slow $(ARGS)

test-cluster: $(INSTALLED)
	deploy/install-servers.sh --for-tests
	$(BIN)/python -m pytest -m cluster $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(MAKE) -s stubs STUBS_OUT="$$fresh" && \
		diff -rq -x __init__.py -x __pycache__ "$$fresh/yesbox/v1" client/yesbox/v1 || \
		{ echo "The stubs are stale. Run: make stubs"; exit 1; }

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# The generator's version is pinned, so it needs no new install when pyproject.toml changes.
$(BIN)/protoc-gen-mypy:
	$(MAKE) install

stubs: $(BIN)/protoc-gen-mypy
	$(BIN)/python -m grpc_tools.protoc -I protos \
		--python_out=$(STUBS_OUT) --grpc_python_out=$(STUBS_OUT) \
		--plugin=protoc-gen-mypy=$(BIN)/protoc-gen-mypy --mypy_out=quiet:$(STUBS_OUT) \
		--plugin=protoc-gen-mypy_grpc=$(BIN)/protoc-gen-mypy_grpc --mypy_grpc_out=quiet:$(STUBS_OUT) \
		protos/yesbox/v1/*.proto

revision: $(INSTALLED)
	$(BIN)/python -m yesbox_services.runtime.migrations $(SERVICE) "$(MESSAGE)"
	$(BIN)/ruff format --quiet services/yesbox_services/$(subst .,/,$(SERVICE))/migrations
