#!/usr/bin/env bash
# Formatting, lints, licences and duplicate dependencies.
set -euo pipefail
cd "$(dirname "$0")/.."

lab_tools=$(scripts/tools.sh lab)
lint_tools=$(scripts/tools.sh lint)
PATH=$lint_tools:$PATH

set -x
cargo fmt --check
# A macro declares these modules, so cargo fmt does not find them.
rustfmt --check --edition 2024 src/rules/*/*.rs
cargo clippy --locked --all-targets -- -D warnings
cargo clippy --locked --all-targets --all-features -- -D warnings
cargo deny --locked check --hide-inclusion-graph licenses bans sources
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
actionlint
"$lab_tools/helm" lint --strict --quiet deploy/chart
