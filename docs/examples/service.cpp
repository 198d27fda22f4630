// A session service in C++: logins run on a pool, and a named housekeeping job expires old
// sessions.
#include <chrono>
#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <thrmgr.hpp>

using namespace std::chrono_literals;

class SessionService {
public:
    thrmgr::future<int> log_in(std::string user) {
        return pool_.submit("log in", &SessionService::open_session, this, std::move(user));
    }

    std::size_t session_count() {
        const std::lock_guard lock(mutex_);
        return opened_at_.size();
    }

private:
    using Clock = std::chrono::steady_clock;

    int open_session(const std::string &user) {
        if (user.empty()) throw std::invalid_argument("a login needs a user name");
        const std::lock_guard lock(mutex_);
        opened_at_[++last_session_] = Clock::now();
        return last_session_;
    }

    void expire_sessions(Clock::duration lifetime) {
        const std::lock_guard lock(mutex_);
        while (!opened_at_.empty() && opened_at_.begin()->second + lifetime < Clock::now())
            opened_at_.erase(opened_at_.begin());
    }

    std::mutex mutex_;
    std::map<int, Clock::time_point> opened_at_;
    int last_session_ = 0;

    // Last, so that they are destroyed first: the jobs have ended before the state above goes.
    thrmgr::pool pool_{4};
    thrmgr::regular housekeeping_{
        pool_, "expire sessions", 20ms, &SessionService::expire_sessions, this, 100ms};
};

int main() try {
    SessionService service;
    for (const char *user : {"root", "", "backup"}) {
        try {
            const int session = service.log_in(user).get();
            std::cout << user << " has session " << session << '\n';
        } catch (const std::invalid_argument &refusal) {
            std::cout << "refused: " << refusal.what() << '\n';
        }
    }
    while (service.session_count() != 0) std::this_thread::sleep_for(10ms);
    std::cout << "housekeeping has expired every session\n";
} catch (const std::exception &error) {
    std::cerr << "service: " << error.what() << '\n';
    return 1;
}
