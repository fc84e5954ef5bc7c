# shellcheck shell=bash
# Shared by the scripts that run suites. Source it; it moves to the top of the checkout.

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." || exit
scratch=$(mktemp -d "${TMPDIR:-/tmp}/gpuxml-run.XXXXXX")
chmod 755 "$scratch"
trap 'rm -rf "$scratch"' EXIT
touch "$scratch/tally" "$scratch/failures"

# One kernel cache serves every cluster of a run. Under root, servers run as nobody.
if [[ -z ${POCL_CACHE_DIR:-} ]]; then
    export POCL_CACHE_DIR=$scratch/kernels
    mkdir "$POCL_CACHE_DIR"
    ((EUID != 0)) || chown nobody "$POCL_CACHE_DIR"
fi

# The tests that passed and failed in a log: by its last line if that is a tally or pytest's
# summary, else by the lines of pg_regress and prove.
count_tests() {
    awk '
        /\.\.\. ok( |$)|^ok [0-9]+ +[-+] / { passed++ }
        /\.\.\. FAILED|^not ok [0-9]+ +[-+] / { failed++ }
        /^Files=[0-9]+, Tests=/ { split($2, words, "="); passed = words[2] - failed }
        /\(Wstat: .* Failed: [0-9]+\)/ { failed += $NF }
        /^(=+ )?[0-9]+ (passed|failed|errors?)(,| in |$)/ {
            passed = failed = 0
            for (i = 2; i <= NF; i++)
                if ($i ~ /^passed/) passed += $(i - 1)
                else if ($i ~ /^(failed|error)/) failed += $(i - 1)
        }
        END { print passed + 0, failed + 0 }' "$1"
}

# suite NAME COMMAND...: runs it within SUITE_SECONDS, with NAME before each line, and adds to the
# tally. Its exit status decides; a command that counts no tests is one test.
suite() {
    local name=$1 start=$SECONDS status=0 log passed failed
    shift
    log=$(mktemp "$scratch/log.XXXXXX")
    timeout --foreground -k 20 "${SUITE_SECONDS:-1800}" "$@" </dev/null 2>&1 | tee "$log" |
        sed -u "s/^/[$name] /" || status=$?
    read -r passed failed < <(count_tests "$log")
    if ((status == 0)); then
        passed=$((passed > 0 ? passed : 1)) failed=0
    else
        failed=$((failed > 0 ? failed : 1))
        { grep -E 'FAILED|FAULT|^ERROR|^E  |^not ok|error:' "$log" || tail "$log"; } |
            sed -n "1,15s/^/[$name] /p" | cut -c1-300 >>"$scratch/failures"
    fi
    echo "$passed $failed $((SECONDS - start)) $name" >>"$scratch/tally"
}

# Prints what failed, a line per suite and the total, and fails if any test did.
report() {
    cat "$scratch/failures"
    awk '
        { passed += $1; failed += $2; printf "%-16s %5d ok %4d not ok %5d s\n", $4, $1, $2, $3 }
        END { print passed + 0 " passed, " failed + 0 " failed"; exit failed > 0 || !passed }
    ' "$scratch/tally"
}
