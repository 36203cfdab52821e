#!/bin/sh
# Remakes the demo's report here. The first time, it runs the demo sweep into DIR.
#   reports/remake.sh [DIR]
set -eu
here=$(dirname "$0")
sweep=${1:-depool-demo}

depool-stats sweep --seeds 10 --out "$sweep"
mkdir -p "$here/demo"
cp "$sweep/report.html" "$sweep/report.json" "$here/demo/"
cp "$sweep/exports/figures/runs-2.png" "$here/demo/every-run.png"
