/* What a host does to the whole process: signals and forks. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "stress/stress.h"

static void interrupt(int number) {
    (void)number;
    CHECK(self.worker_of == NULL);
}

static void interrupt_every(int microseconds) {
    const struct itimerval timer = {{.tv_usec = microseconds}, {.tv_usec = microseconds}};
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

AT_STAGE(POOLS_MADE, start_signals) { interrupt_every(one_in(4) ? 300 : 0); }

AT_STAGE(DRIVERS_DONE, stop_signals) { interrupt_every(0); }

static void use_pool_in_child(site_t *site) {
    CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    site->workers = site->busy_workers = 0;
    thrmgr_stats_t stats = THRMGR_STATS_INIT;
    CHECK_OK(thrmgr_get_stats(site->pool, &stats));
    CHECK(stats.queued_single + stats.queued_bulk + stats.running + stats.threads_live == 0);
    CHECK(thrmgr_group_wait(random_shared_team()->group, THRMGR_FOREVER) == ESTALE);
    counter_t ran = {0};
    const int answer = thrmgr_run(site->pool, counter_job, &ran);
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && site->closing));
    thrmgr_destroy(site->pool);
    CHECK(counter_get(&ran) == (answer == 0));
    CHECK_OK(thrmgr_set_hooks(NULL));
}

ACTION(fork_the_process, 1) {
    /* The sanitizers' runtimes do not survive a fork among busy threads. */
    if (self.driver == NO_DRIVER || !one_in(2) || IS_SANITIZED) return;
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        use_pool_in_child(random_site());
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    CHECK(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0);
}
