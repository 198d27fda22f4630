#!/bin/bash
# check-layers accepts a sound tree, and names each fault that is planted in it.
. tests/harness.sh
check=$PWD/.ci/check-layers

# add FILE LINE
add() {
    mkdir -p "$(dirname "$1")"
    echo "$2" >>"$1"
}

# refuses FILE LINE MESSAGE
refuses() {
    add pool/pool.cpp '#include "pool/pool.hpp"'
    add pool/pool.cpp 'Pool::Pool() {}'
    add pool/pool.hpp '#include "pool/drain.hpp"'
    add events/strand.cpp '#include "pool/pool.hpp"'
    add events/strand.cpp '#include "wait/wait.hpp"'
    add events/strand.cpp 'int count() { return Pool::count(); }'
    "$check" .
    add "$1" "$2"
    exits_with 1 "$check" . 2>said
    grep "$3" said
}

test_an_include_from_a_higher_layer() { refuses sys/lock.hpp '#include "job/job.hpp"' against; }
test_a_client_behind_the_facade() { refuses stats/a.cpp '#include "pool/drain.hpp"' against; }
test_a_client_in_the_queues() { refuses events/a.cpp '#include "queue/fifo.hpp"' against; }
test_a_client_of_a_client() { refuses stats/a.cpp '#include "events/strand.hpp"' against; }
test_a_folder_with_no_layer() { refuses other/a.cpp '#include "sys/lock.hpp"' against; }
test_a_cycle_through_a_source_file() { refuses pool/drain.cpp '#include "pool/pool.hpp"' loop; }
test_a_class_in_two_files() { refuses pool/more.cpp 'sys::Ref<Job> Pool::next() {' 'methods of Pool'; }

run_tests
