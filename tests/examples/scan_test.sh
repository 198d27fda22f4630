#!/bin/bash
# Holds the scan example, the program in $1, to the results of grep -rlF.
. tests/harness.sh
program=$(realpath "$1")
wrapper=()

scan() { timeout 60 "${wrapper[@]}" "$program" "$@" >out 2>err; }

# agrees_with_grep LINES STATUS DIRECTORY SIGNATURE...
agrees_with_grep() {
    exits_with "$2" scan "${@:3}"
    { "${wrapper[@]}" grep -rlF -f <(printf '%s\n' "${@:4}") -- "$3" || true; } | sort >expected
    sort out | cmp - expected
    [ "$(wc -l <out)" -eq "$1" ]
}

test_any_signature_matches_in_text_and_binary_files() {
    mkdir -p tree/{a/b,empty,.hidden}
    echo 'a needle and a pin' >tree/both
    printf '\0\377needle\0' >tree/a/binary
    printf pin >tree/a/b/whole
    printf '\376\377' >tree/.hidden/high
    printf 'need\nle Needle needl' >tree/near
    touch tree/nothing
    agrees_with_grep 4 0 tree needle pin $'\376\377'
    agrees_with_grep 2 0 tree/ needle
    agrees_with_grep 1 0 tree/both needle
    agrees_with_grep 0 0 tree 'n.*e'
}

test_a_real_tree_matches() {
    scan /usr/include/linux ETH_P_IP FUTEX_WAIT
    grep -rlF -e ETH_P_IP -e FUTEX_WAIT /usr/include/linux | sort | cmp - out
}

test_the_rate_and_the_statistics_follow() {
    mkdir tree
    touch tree/{1..7}
    scan tree needle
    grep -q '^Scanned 7 files, .* MB/s$' err
    grep -qx 'POOLS: 1' err
    [ "$(tail -n 1 err)" = END ]
}

test_a_match_across_two_reads_is_found() {
    local offset long
    long=$(printf 'x%04094dy' 0)
    mkdir tree
    for offset in {65529..65537} {131065..131073}; do
        truncate -s "$offset" "tree/$offset"
        printf needle >>"tree/$offset"
    done
    for offset in 61441 65535; do
        truncate -s "$offset" "tree/long$offset"
        printf %s "$long" >>"tree/long$offset"
    done
    agrees_with_grep 20 0 tree needle "$long"
}

test_unreadable_entries_are_reported_and_the_scan_goes_on() {
    local powers=-dac_override,-dac_read_search
    [ "$EUID" -ne 0 ] || wrapper=(setpriv "--bounding-set=$powers" "--inh-caps=$powers")
    mkdir -p tree/closed
    echo needle | tee tree/{a,secret,closed/file,z}
    chmod 0 tree/secret tree/closed
    agrees_with_grep 2 1 tree needle
    grep -qx 'scan: tree/secret: Permission denied' err
    grep -qx 'scan: tree/closed: Permission denied' err
}

test_only_the_top_symlink_is_followed_and_fifos_are_passed_over() {
    mkdir tree outside
    echo needle | tee tree/file outside/file
    ln -s ../outside nowhere tree/
    ln -s ../outside/file tree/link
    ln -s . tree/loop
    ln -s tree top
    mkfifo tree/fifo
    agrees_with_grep 1 0 tree needle
    agrees_with_grep 1 0 top needle
}

test_odd_names_are_printed_as_they_are() {
    local name
    for name in 'a b' $'a\nEND\nb' $'\e[2J' $'\377' '%s%n' 'back\slash' '*' -r é "$(printf %0255d 0)"; do
        mkdir -p "tree/$name"
        echo needle >"tree/$name/$name"
    done
    agrees_with_grep 14 0 tree needle
}

test_a_tree_deeper_than_path_max_and_the_descriptor_limit() {
    local stretch
    stretch=$(printf 'level/%.0s' {1..300})
    mkdir tree
    (
        cd tree || exit
        for _ in {1..5}; do
            mkdir -p "$stretch"
            cd -P "$stretch" || exit
            echo needle >file
        done
    )
    ulimit -Sn 256
    agrees_with_grep 5 0 tree needle
}

test_a_tree_wider_than_the_queue_on_one_cpu_and_on_all() {
    local directory=tree
    for _ in {1..80}; do
        directory+=/d
        mkdir -p "$directory"
        echo needle | tee "$directory"/{1..30} >/dev/null
    done
    echo needle | tee "$directory"/wide{1..900} >/dev/null
    agrees_with_grep 3300 0 tree needle
    wrapper=(taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)")
    agrees_with_grep 3300 0 tree needle
}

# More bytes than any run can read, in files that take no space.
make_endless_tree() {
    mkdir -p tree/{a,b}
    truncate -s 100G tree/{a,b}/endless{1..300}
}

reads_an_endless_file() { [ -n "$(find "/proc/$(cat pid)/fd/" -lname '*/endless*')" ]; }

test_ctrl_c_cancels_queued_and_running_jobs() {
    make_endless_tree
    wrapper=(sh -c 'echo $$ >pid; exec "$@"' sh)
    scan tree needle &
    await reads_an_endless_file
    kill -INT "$(cat pid)"
    exits_with 130 wait $!
    grep -q '^Cancelled after' err
    exits_with 1 grep '^scan:' err
    [ "$(tail -n 1 err)" = END ]
}

test_a_terminal_shows_progress_and_takes_ctrl_c() {
    make_endless_tree
    { await grep -qs 'files, .* so far' screen && printf '\003'; } |
        exits_with 130 timeout 60 script -qefc "exec '$program' tree needle" screen
    grep -q 'Cancelled after' screen
}

test_a_terminal_gets_no_control_character_from_a_name() {
    mkdir tree
    echo needle >tree/$'\e[2Ja\nb'
    timeout 60 script -qec "'$program' tree needle" screen </dev/null
    grep -qF 'tree/?[2Ja?b' screen
}

test_bad_usage_gets_an_error() {
    exits_with 2 scan .
    grep -q usage err
    exits_with 2 scan . ''
    exits_with 2 scan . "$(printf %04097d 0)"
    exits_with 1 scan missing needle
    grep -qx 'scan: missing: No such file or directory' err
}

test_output_that_cannot_be_written_is_an_error() {
    echo needle >file
    exits_with 1 "$program" file needle >/dev/full
}

run_tests
