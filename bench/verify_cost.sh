#!/usr/bin/env bash
# usage: verify_cost.sh QUINTET [DEVICE...]
# Prints a Markdown table of the seconds that run and verify take on generated problems, from start to exit.
set -euo pipefail
quintet=$1
devices=("${@:2}")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

seconds() {
    local TIMEFORMAT=%2R
    { time "$quintet" "$@" --quiet; } 2>&1
}

echo "| gen |$(printf ' run on %s |' "${devices[@]}") verify |"
while read -r -a problems; do
    "$quintet" gen "${problems[@]}" -o "$folder/in.h5" --force --quiet
    row="| \`${problems[*]}\` |"
    for device in "${devices[@]}"; do
        row+=" $(seconds run "$folder/in.h5" -o "$folder/out.h5" --force --device "$device" </dev/null) |"
    done
    row+=" $(seconds verify "$folder/in.h5" "$folder/out.h5" </dev/null) |"
    echo "$row"
done <<'CASES'
solve --n 1
solve --n 16384
solve --n 8192 --nrhs 0
solve --n 8 --count 1e6
rref --n 16384 --modulus 65521 --range 65521 --outputs none
rref --n 16384 --modulus 2^61-1 --outputs none
rref --n 65536 --modulus 2 --storage bits --outputs none
rref --n 256 --count 2000 --modulus 65521 --outputs none
rref --n 2000 --range 256 --ring integers
scan --shape 1023x2049x127 --dtype float32 --axis 1
polymul --n 2^20 --count 16 --modulus 998244353
polymul --n 2^20 --count 16 --modulus 2
knapsack --n 1000 --count 1000 --class strongly
CASES
