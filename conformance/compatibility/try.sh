#!/usr/bin/env bash
# Builds the first release from this repository's history, and tries it with today's code:
# its bundles of every example, its deltas, keys and state, and its client.
set -euo pipefail
cd "$(dirname "$0")/../.."

release=813ad31
export ZKMBC_RELEASE=$PWD/target/releases/$release
if [ ! -x "$ZKMBC_RELEASE/target/release/zkmbc" ]; then
    mkdir -p "$ZKMBC_RELEASE"
    git archive "$release" | tar -x -C "$ZKMBC_RELEASE"
    cargo build --locked --release --bin zkmbc \
        --manifest-path "$ZKMBC_RELEASE/Cargo.toml" --target-dir "$ZKMBC_RELEASE/target"
fi
cargo test --test e2e "released::live::${1:-}" -- --ignored --nocapture
