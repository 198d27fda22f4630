# shellcheck shell=bash
# For tests of commands and installed files. A script sources this, defines functions whose names
# start with test_, and ends with run_tests. $scratch is a folder that is removed at exit.

export LC_ALL=C
scratch=$(mktemp -d)
trap 'chmod -R u+rwX "$scratch"; rm -rf "$scratch"' EXIT

# Runs each test in an empty folder of its own. Its first failing command fails it.
run_tests() {
    local name status passed=0 failed=0
    for name in $(compgen -A function test_); do
        mkdir "$scratch/$name"
        # Not the condition of an `if`, where the shell would ignore -e.
        (
            cd "$scratch/$name" || exit
            set -eux -o pipefail
            shopt -s inherit_errexit
            "$name"
        ) >"$scratch/log" 2>&1
        status=$?
        if [ "$status" -eq 0 ]; then
            echo "ok     ${name#test_}"
            passed=$((passed + 1))
        else
            echo "FAILED ${name#test_}"
            tail -n 40 "$scratch/log" | cut -c -300
            failed=$((failed + 1))
        fi
    done
    echo "$passed passed, $failed failed"
    [ "$passed" -gt 0 ] && [ "$failed" -eq 0 ]
}

# exits_with STATUS COMMAND...
exits_with() {
    local status=0
    "${@:2}" || status=$?
    [ "$status" -eq "$1" ]
}

# Waits until a command succeeds, and fails if it never does.
await() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ]
        sleep 0.01
    done
}
