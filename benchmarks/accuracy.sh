#!/usr/bin/env bash
# The paper's recipes on Spider dev, with an embedded model. Hours on a small CPU; run it again to resume.
#   benchmarks/accuracy.sh DATA OUT
set -euo pipefail
data=$1 out=$2
mkdir -p "$out"
[ -f "$out/spider.pool" ] || dail pool build "$data/spider" --out "$out/spider.pool"

run() {
  dail run "$data/spider" --exclude-db wta_1 --pool "$out/spider.pool" --out "$out/$1" \
    --model local:HuggingFaceTB/SmolLM2-1.7B-Instruct "${@:2}"
}

run lean --limit 100
run paper --limit 100 --preset paper
grid=(--limit 100 --preset paper-mini)
run shots "${grid[@]}" --representation text --sweep k=0,3,9
run organisations "${grid[@]}" --representation text -k 3 --sweep organisation=sql-only,complete
run switches "${grid[@]}" -k 0 --sweep representation=text+keys,text+rule
dail report "$out"/{lean,paper,shots,organisations,switches} --out "$out/report.html"
