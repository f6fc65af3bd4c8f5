# shellcheck shell=bash
# What scripts/dist and scripts/check-platforms share: it installs what building for another system needs.
# Source it from the root of the checkout.

tools=$PWD/target/tools
mkdir -p "$tools"

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# need PROGRAM PACKAGE...: installs Debian's packages, unless the program is there.
need() {
  ! command -v "$1" >/dev/null || return 0
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null
}

# from_conda FOLDER PACKAGE: installs a package of conda-forge's, alone, below $tools.
from_conda() {
  [[ -d $tools/$1 ]] || micromamba create --yes --quiet --no-deps --channel conda-forge --prefix "$tools/$1" "$2"
}

# Sets `for_target` to Cargo's flags for a target. Where Rust lacks its standard library, they build that too.
use_target() {
  for_target=(--target "$1")
  [[ ! -d $(rustc --print target-libdir --target "$1") ]] || return 0
  command -v micromamba >/dev/null || fail "Rust has no standard library for $1. Run: rustup target add $1"
  local version
  version=$(rustc --version | cut -d ' ' -f 2)
  from_conda "rust-src-$version" "rust-src=$version"
  # The variable is Cargo's only way to a source outside the toolchain's own folder.
  export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust-src-$version/lib/rustlib/src/rust/library
  for_target+=(-Zbuild-std)
}

use_mingw() {
  need x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
  use_target x86_64-pc-windows-gnu
}
