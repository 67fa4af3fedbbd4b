# The entry points. Each installs what it needs and is missing, through scripts/need.

export CARGO_TARGET_DIR := $(if $(CARGO_TARGET_DIR),$(CARGO_TARGET_DIR),target)
target := $(CARGO_TARGET_DIR)
release = $$(cd "$(target)/release" && pwd)

.PHONY: demo install lint test test-mpich test-gpu test-install bench
.NOTPARALLEL:

demo:
	@scripts/need build
	cargo build --release -p seamline-launcher -p seamline-examples
	PATH="$(release):$$PATH" "$(target)/release/seamline" run examples/cubed-sphere/case.toml

PREFIX ?= /usr/local

install:
	@scripts/need build
	cargo build --release -p seamline-launcher -p seamline-c
	PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" scripts/install release

lint:
	@scripts/need build lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	scripts/lint-python

test: lint
	@scripts/need c++ fortran cmake
	@scripts/need ip || echo "could not install ip, so the test of two hosts will be skipped" >&2
	@scripts/need mpich || echo "could not install MPICH, so its tests will be skipped" >&2
	@! command -v micromamba >/dev/null || benches/peers/install.sh libamrex || \
		echo "could not install AMReX, so its test may be skipped" >&2
	cargo build --workspace
	export SEAMLINE_NVRTC="$${SEAMLINE_NVRTC:-$$(scripts/nvrtc)}" SEAMLINE_CACHE="$$(realpath "$(target)")/kernels" && \
		cargo test --workspace && scripts/test-python
	@$(MAKE) --no-print-directory test-mpich

test-mpich:
	@scripts/need build c++ fortran cmake
	scripts/test-mpich

# With BUNDLE=FOLDER it runs what scripts/bundle-gpu has put there, and builds nothing.
test-gpu:
ifndef BUNDLE
	@scripts/need build c++ fortran
	scripts/bundle-gpu "$(target)/gpu-bundle"
endif
	scripts/test-gpu "$(or $(BUNDLE),$(target)/gpu-bundle)"

# Installs from git with pip and with Cargo, as users would. Those are release builds from nothing.
test-install:
	@scripts/need build
	cargo build --workspace
	SEAMLINE_TEST_PIP=1 scripts/test-python -k from_git
	scripts/test-cargo

bench:
	@scripts/need build c++ fortran
	benches/peers/install.sh
	cargo build --release --workspace
	benches/languages/build.sh
	"$(target)/release/seamline-bench"
