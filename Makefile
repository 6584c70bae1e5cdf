# A thin front for CMake. Every target installs what it is missing first.
# PRESET=sanitizers builds and tests under ASan and UBSan. TESTS picks black-box test files.
PRESET ?= release
BUILD := $(if $(filter release,$(PRESET)),build,build/$(PRESET))
TESTS ?= $(sort $(shell find tests -name '*.test.mjs'))
PREFIX ?= /usr/local
# Where setup puts a Node if the system has none that is recent enough.
export PATH := $(CURDIR)/.deps/bin:$(PATH)

.PHONY: all demo playground install uninstall package release arm test-install test-arm test lint format bench check-deploy fuzz soak clean

all:
	@scripts/setup.sh build
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET) --log-level=WARNING
	@cmake --build $(BUILD)

demo: all
	$(BUILD)/hutch run --config examples/files/hutch.json examples/files/report.js

playground: all
	@cp $(BUILD)/share/NOTICES $(BUILD)/playground/site/NOTICES.txt
	@echo "The static playground is in $(BUILD)/playground/site: open its index.html"

# After `make`, these two skip the set-up, since sudo's PATH may lack its tools. They delete CMake's
# manifest, which would otherwise stay in the build folder as a file of root's.
install: $(if $(wildcard $(BUILD)/hutch),,all)
	@cmake --build $(BUILD)
	umask 022 && cmake --install $(BUILD) --strip --prefix "$(PREFIX)"
	@rm -f $(BUILD)/install_manifest.txt

uninstall: $(if $(wildcard $(BUILD)/hutch),,all)
	packaging/uninstall.sh $(BUILD) "$(PREFIX)"

package: all
	@scripts/setup.sh package
	@packaging/package.sh $(BUILD)/packages $(BUILD)

# Cross-builds the programs for Arm, into build/aarch64.
arm:
	@scripts/setup.sh arm
	@test -f build/aarch64/build.ninja || cmake --preset aarch64 --log-level=WARNING
	@cmake --build build/aarch64

release: all arm
	@scripts/setup.sh package
	@packaging/package.sh build/release build build/aarch64

# test-install and test-arm take minutes, and need root. `make test` tries the packages only on this system.
test-install: package
	@scripts/setup.sh test-install
	node --test --test-concurrency=2 --test-reporter=spec tests/install/roots.slow.mjs tests/install/clone.slow.mjs

test-arm: all arm
	@scripts/setup.sh test-arm
	@cmake --build build/aarch64 --target stand_in without
	@packaging/package.sh build/aarch64/packages build/aarch64
	node --test --test-reporter=spec tests/install/arm.slow.mjs

test:
	@scripts/setup.sh test
	@cmake --preset $(PRESET) --log-level=WARNING
	@cmake --build $(BUILD) --target all test_programs
	ctest --test-dir $(BUILD) --output-on-failure
	HUTCH_BIN=$(CURDIR)/$(BUILD)/hutch node --test --test-concurrency=2 --test-reporter=spec $(TESTS)

lint:
	@scripts/setup.sh lint
	@cmake --preset release --log-level=WARNING
	scripts/lint.sh

format:
	@scripts/setup.sh lint
	scripts/lint.sh --fix

bench: all
	@scripts/setup.sh bench
	@cmake --build build --target bench-driver
	.deps/node/bin/node bench/main.mjs $(BENCH)

# Checks deploy/ with a real Kubernetes API server, which is too large a download for `make test`.
check-deploy: all
	@scripts/setup.sh deploy
	node --test --test-reporter=spec tests/serve/deploy.slow.mjs

# FUZZ names targets of tests/fuzz/; without it, all of them run, one after another.
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/setup.sh fuzz
	@cmake --preset fuzz --log-level=WARNING
	@cmake --build build/fuzz --target fuzzers
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ)

SOAK_RUNS ?= 200000
soak: all
	HUTCH_BIN=$(CURDIR)/$(BUILD)/hutch node tests/soak/main.mjs $(SOAK_RUNS) $(ISOLATION)
	HUTCH_BIN=$(CURDIR)/$(BUILD)/hutch node --test tests/soak/database.mjs

clean:
	rm -rf build
