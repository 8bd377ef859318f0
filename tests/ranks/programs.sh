#!/usr/bin/env bash
# Shows that the command and the examples print the same bytes on any ranks.
#
#     programs.sh FOLDER [CONFIGURATION...]
#
# FOLDER has `latsum` and `examples/`, built with `--features mpi`. With GPU_RANKS=N, the first N
# ranks of each job take a GPU.
set -euo pipefail
mpirun="$(dirname "$0")/mpirun" latsum="$1/latsum" pion="$1/examples/pion" hmc="$1/examples/hmc"
shift
work="$(mktemp -d)"
trap 'rm -r "$work"' EXIT

# Runs a program on RANKS, or RANKS:GRID. Only rank 0's back end is named in the output.
on() {
    local ranks="${1%:*}" job=() rank backend
    [[ $1 == *:* ]] && set -- "$@" --mpi "${1#*:}"
    shift
    for ((rank = 0; rank < ranks; ++rank)); do
        ((rank < ${GPU_RANKS:-0})) && backend=cuda || backend=cpu
        job+=(: -n 1 "$@" --backend "$backend")
    done
    "$mpirun" "${job[@]:1}" | sed 's/"backend":"cuda"/"backend":"cpu"/'
}

digest() { sha256sum <"$1" | cut -c-16; }

# The first run is a plain process on the CPU.
same() {
    local name="$1" split
    shift
    "$@" --backend cpu >"$work/expected"
    [[ -s $work/expected ]]
    printf '%-8s alone %s' "$name" "$(digest "$work/expected")"
    for split in 1 2 2:2.1.1.1 3 4 4:1.1.1.4 4:2.2.1.1; do
        on "$split" "$@" >"$work/found"
        cmp "$work/expected" "$work/found"
        printf ', %s' "$split"
    done
    echo ": the same"
}

chain=("$hmc" --json --size 4x4x4x8 --beta 5.9 --steps 4 --seed 7 --warmup 12)
same hmc "${chain[@]}" --trajectories 20

"${chain[@]}" --backend cpu --trajectories 20 --save "$work/one" >"$work/expected"
tenth=4x4x4x8_beta5.9_seed7.000010 last=4x4x4x8_beta5.9_seed7.000020
on 4 "${chain[@]}" --trajectories 10 --save "$work/many" >"$work/found"
on 2 "$hmc" --json --trajectories 10 --resume "$work/many/$tenth" --save "$work/many" >>"$work/found"
cmp "$work/expected" "$work/found"
cmp "$work/one/$last" "$work/many/$last"
echo "resumed  10 trajectories on 4 ranks and 10 on 2 are 20 on 1, and save $(digest "$work/one/$last")"

LATSUM_RECORD="$work/log.1" LATSUM_OPERANDS=1 "${chain[@]}" --backend cpu --trajectories 20 >/dev/null
LATSUM_REPLAY="$work/log.1" on 3 "${chain[@]}" --trajectories 20 >/dev/null
LATSUM_RECORD="$work/log.4" LATSUM_OPERANDS=1 on 4 "${chain[@]}" --trajectories 20 >/dev/null
cmp "$work/log.1" "$work/log.4"
echo "replayed $(wc -l <"$work/log.1") lines on 3 ranks, and 4 write the same"

same print "$latsum" fingerprint --json "$work"/one/*
same diff "$latsum" diff --json "$work/one/$last" "$work/many/$last"
same sum "$latsum" sum --json --slices t "$work/one/$last"
same seeded "$latsum" sum --json
same measure "$latsum" measure --json "$work"/one/*
same flow "$latsum" measure --json --flow 0.3 --flow-step 0.1 "$work/one/$last"
"$latsum" convert --backend cpu "$work/one/$last" "$work/alone.ildg"
on 3 "$latsum" convert "$work/one/$last" "$work/shared.ildg"
cmp "$work/alone.ildg" "$work/shared.ildg"
same cg "$pion" --json --mass 0.5 --even-odd --mixed --deflate 3 "$work/one/$last"

if (($#)); then
    "$latsum" measure --json --backend cpu "$@" >"$work/expected" 2>"$work/warned"
    for split in 2:2.1.1.1 3 4; do
        on "$split" "$latsum" measure --json "$@" 2>"$work/log" | cmp "$work/expected"
        cmp "$work/warned" "$work/log"
    done
    echo "files    $# configurations of other codes: the same"
fi

# It must fail, and say so once.
refuses() {
    local cause="$1"
    shift
    if "$@" >"$work/found" 2>"$work/log" || [[ $(grep -cF -- "$cause" "$work/log") != 1 ]]; then
        cat "$work/log"
        echo "expected one error with: $cause"
        exit 1
    fi
    echo "refused  $(grep -F -- "$cause" "$work/log")"
}

"$mpirun" -n 3 "$latsum" check --backend cpu | grep -E '^3 ranks +across ranks +right$'

refuses "they can as 1.1.1.4," on 4:1.4 "$latsum" sum "$work/one/$last"
refuses "the file exists" on 2 "$latsum" convert "$work/one/$last" "$work/alone.ildg"
refuses "must multiply to 2" on 2:1.1.2.2 "$pion"
LATSUM_REPLAY="$work/log.1" refuses 'in the step "trajectory 21"' on 3 "${chain[@]}" --trajectories 21
LATSUM_REPLAY="$work/log.1" refuses "this run has ended" on 2 "${chain[@]}" --trajectories 19
LATSUM_RECORD="$work/log.1" refuses "exists already" on 2 "${chain[@]}"
refuses "unexpected argument" on 3 "$hmc" --wrong
refuses "on rank 1: missing: No such file" \
    "$mpirun" -n 1 "$latsum" sum "$work/one/$last" : -n 1 "$latsum" sum missing
refuses "missing: No such file" on 3 "$latsum" measure --json "$work/one/$tenth" missing "$work/one/$last"
[[ $(wc -l <"$work/found") == 2 ]]

# Two ranks that are not doing the same job.
apart() {
    local cause="$1" first=()
    shift
    while [[ $1 != : ]]; do first+=("$1") && shift; done
    refuses "$cause" "$mpirun" -n 1 "${first[@]}" : -n 1 "${@:2}"
}
apart "differ in --seed: rank 0 has 1, and rank 1 has 2" "$hmc" --seed 1 : "$hmc" --seed 2
apart "differ in --beta: rank 0 has none, and rank 1 has 5" "$hmc" : "$hmc" --beta 5
apart "differ in how many files they name" \
    "$latsum" measure "$work/one/$last" : "$latsum" measure "$work/one/$last" "$work/one/$tenth"
apart "differ in their subcommands" "$latsum" sum : "$latsum" info
apart "differ in the header of a file" "$latsum" sum "$work/one/$last" : "$latsum" sum "$work/one/$tenth"

# A launcher that tells each process only its own number.
"$mpirun" -n 2 env -u OMPI_COMM_WORLD_SIZE "$latsum" info | grep -E '^ranks +2$'
"$mpirun" -n 1 env -u OMPI_COMM_WORLD_SIZE "$latsum" info | grep -E '^ranks +1$'
