# A thin front for CMake. Every target installs what it is missing first.
# PRESET=sanitizers builds and tests under ASan and UBSan. TESTS picks black-box test files.
PRESET ?= release
BUILD := $(if $(filter release,$(PRESET)),build,build/$(PRESET))
TESTS ?= $(sort $(shell find tests -name '*.test.mjs'))

.PHONY: all demo test lint format bench fuzz soak clean

all:
	@scripts/setup.sh build
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET) --log-level=WARNING
	@cmake --build $(BUILD)

demo: all
	$(BUILD)/hutch run --config examples/files/hutch.json examples/files/report.js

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

# FUZZ names targets of tests/fuzz/; without it, each has its turn.
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/setup.sh fuzz
	@cmake --preset fuzz --log-level=WARNING
	@cmake --build build/fuzz --target fuzzers
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ)

SOAK_RUNS ?= 200000
soak: all
	HUTCH_BIN=$(CURDIR)/$(BUILD)/hutch node tests/soak/main.mjs $(SOAK_RUNS)

clean:
	rm -rf build
