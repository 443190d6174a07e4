#!/bin/sh
# Stands in for cargo under maturin, in check.sh.
#
# Maturin runs `cargo rustc` on this package alone. Its dependencies then get other features than
# under `cargo test`, and all are compiled again. With the same packages and one test, none is.
set -eu
[ "$1" = rustc ] || exec cargo "$@"
cd "$(dirname "$0")/../.."
exec cargo build --locked --workspace --exclude zkmbc-peers --lib --test header --message-format json-render-diagnostics
