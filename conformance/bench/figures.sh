#!/usr/bin/env bash
# Measures the manual's times and sizes in one run, on a machine that does nothing else.
# It rewrites the tables that `zkmbc bench` keeps, and prints the others.
#
# usage: figures.sh GITLEAKS_RULES [PART]...
set -euo pipefail
rules=$(realpath "${1:?the first argument is a file of gitleaks rules}")
shift
cd "$(dirname "$0")/../.."

bench() {
    target/release/zkmbc bench "$@"
}

# The example, with one text in place of another.
varied() {
    mkdir -p target/tmp/figures
    cp examples/*.txt target/tmp/figures
    sed "s/$2/$3/" "examples/$1.zkmb" >"target/tmp/figures/$1.zkmb"
    echo "$1, with \"$3\" for \"$2\""
    bench --compare "target/tmp/figures/$1.zkmb"
}

users() {
    bench --compare --no-policies --browsing --update docs/quicksilver.md
    bench --no-policies --requests --secrets "$rules" --update docs/streams.md
    bench --compare --no-policies --attestations --update docs/attestation.md
}

narrow() {
    ZKMBC_VECTOR_BITS=128 bench --backend quicksilver --no-policies --browsing --devices 1 --requests --attestations
    ZKMBC_VECTOR_BITS=256 bench --compare --no-policies --delay=30
}

circuits() {
    bench --compare --svg docs/backends.svg --update docs/backends.md
    bench --compare --no-policies --delay --lists --update docs/performance.md
}

features() {
    local setting
    for setting in aes256 "aes128 early_data" "aes128 opening baseline"; do
        varied dot-blocklist "cipher chacha20" "cipher $setting"
    done
    bench --compare examples/http-uploads.zkmb examples/private-blocklist.zkmb
    varied private-blocklist "private domains" domains
}

peers() {
    local bits
    for bits in 512 256; do
        ZKMBC_VECTOR_BITS=$bits cargo bench -q -p zkmbc-peers
    done
}

servers() {
    cargo bench -q --bench load --bench attest
}

parts() {
    cargo run -q --release -p zkmbc-vole --example parts
    cargo run -q --release -p zkmbc-bundle --example arity 20
}

[ $# -gt 0 ] || set -- users narrow circuits features peers servers parts
cargo build -q --locked --release
for part in "$@"; do
    printf '\n== %s\n' "$part"
    "$part"
done
