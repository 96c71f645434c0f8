.PHONY: build demo run test lint bench-queue sqlx setup

CARGO_TARGET_DIR ?= target
RELEASE := $(CARGO_TARGET_DIR)/release
PYTHON_TOOLS := $(CARGO_TARGET_DIR)/tools/venv/bin

build:
	cargo build --release --locked

# Installs the system packages that are missing, or says how.
setup:
	@scripts/install-packages run

demo: setup
	cargo build --locked --profile demo
	@$(CARGO_TARGET_DIR)/demo/pitcrew-bench demo $(ARGS)

run: setup
	cargo build --release --locked --bin pitcrew
	@exec $(RELEASE)/pitcrew serve

test:
	@scripts/install-packages test
	scripts/test

lint:
	@scripts/install-packages lint
	cargo fmt --all --check
	rustfmt --check --edition 2021 --config-path /dev/null benchmarks/demo/*/*.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run scripts/* benchmarks/*/install tests/browser/install crates/sandbox/src/keeper.sh crates/sandbox/src/container/keeper.sh
	@# These are parts of larger programs, which set their variables and options.
	shellcheck --shell bash --exclude SC2016,SC2154,SC2163,SC2164 crates/toolchains/src/scripts/*.sh $(shell find crates/ci/src -name "*.sh")
	shellcheck deploy/debian/postinst deploy/debian/prerm
	scripts/check-deploy systemd apparmor
	scripts/lint-peers $(CARGO_TARGET_DIR)/peers
	tests/browser/install $(CARGO_TARGET_DIR)/tmp/browser --lint
	scripts/lint-fixtures $(CARGO_TARGET_DIR)/tools
	$(CARGO_TARGET_DIR)/tools/bin/biome lint --error-on-warnings crates/sandbox/src/egress/node-proxy.cjs
	$(PYTHON_TOOLS)/ruff check --no-cache --line-length 110 crates tests
	$(PYTHON_TOOLS)/ruff format --no-cache --line-length 110 --check $(shell find crates tests -name "*.py")
	$(PYTHON_TOOLS)/mypy --strict --cache-dir $(CARGO_TARGET_DIR)/tmp/mypy crates/fix/src/provision/pip_hook.py

# The release archive and the .deb, in target/dist.
.PHONY: dist
dist:
	@scripts/install-packages dist
	scripts/dist

# The queue beside its peers: half an hour, on an idle machine.
bench-queue: build
	@scripts/install-packages bench
	$(RELEASE)/pitcrew-bench queue

# After changing a query or a migration.
sqlx: setup
	scripts/refresh-queries

# How often the configured model's fixes are right. ARGS=--mock-model needs no model.
.PHONY: bench
bench: setup build
	@benchmarks/tools/install $(CARGO_TARGET_DIR)/tools
	$(RELEASE)/pitcrew-bench repairs $(ARGS)

# Each fuzz target for ten minutes. ARGS names the targets, if not all are wanted.
.PHONY: fuzz
fuzz:
	scripts/fuzz $(ARGS)
