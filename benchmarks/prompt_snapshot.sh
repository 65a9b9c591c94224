#!/usr/bin/env bash
# Writes every Spider dev prompt of each preset, to compare two commits with `diff -r`.
# Usage: benchmarks/prompt_snapshot.sh DATA OUTPUT_DIRECTORY [OPTIONS FOR dail prompts]
set -euo pipefail
data=$1 output=$2
shift 2
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
export DAIL_CACHE_DIR=$temporary/cache

python -m dail_sql pool build "$data/spider" --out "$temporary/spider.pool"
write_prompts() {
  python -m dail_sql prompts "$data/spider" --model gpt-4 --out "$output/$1.jsonl" "${@:2}"
}
write_prompts starter "$@"
for preset in lean paper paper-mini; do
  write_prompts "$preset" --pool "$temporary/spider.pool" --preset "$preset" "$@"
done
write_prompts paper-second-call --pool "$temporary/spider.pool" --preset paper \
  --drafts "$data/reference/predictions_graphix.txt" "$@"
