// A TCP echo server on loopback: watches against Asio. One more thread plays all the clients.
#include <utility> // Boost 1.74 uses std::exchange without it

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/thread_pool.hpp>

#include "../frame/row.h"
#include "../ours/events.h"

namespace bench {
namespace {

constexpr int kThreads = 2;
constexpr uint64_t kEchoesPerWave = 10'000;

using Message = std::array<uint64_t, ECHO_BYTES / sizeof(uint64_t)>;

// Each connection has one message under way, and sends the next when it has checked the echo.
class Clients {
public:
    Clients(size_t count, const std::function<void(size_t, int)> &serve) : clients_(count) {
        rlimit files{};
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);

        sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
        auto *name = reinterpret_cast<sockaddr *>(&address);
        socklen_t length = sizeof address;
        const int listener = socket(AF_INET, SOCK_STREAM, 0);
        require(bind(listener, name, length) == 0 && listen(listener, 1) == 0 &&
                    getsockname(listener, name, &length) == 0,
                "a port is free");
        for (size_t i = 0; i < count; ++i) {
            const int fd = clients_[i].fd = socket(AF_INET, SOCK_STREAM, 0);
            epoll_event event{EPOLLIN, {&clients_[i]}};
            require(
                connect(fd, name, length) == 0 && epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &event) == 0,
                "a client connects");
            serve(i, accept4(listener, nullptr, nullptr, SOCK_NONBLOCK));
        }
    }

    void exchange(uint64_t echoes) {
        const uint64_t last = sent_ + echoes;
        for (Client &client : clients_) send_next(client);
        std::array<epoll_event, 64> events{};
        while (echoes > 0) {
            const int count = epoll_wait(epoll_, events.data(), events.size(), -1);
            for (int i = 0; i < count; ++i, --echoes) {
                Client &client = *static_cast<Client *>(events[i].data.ptr);
                Message echo{};
                require(recv(client.fd, &echo, sizeof echo, MSG_WAITALL) == sizeof echo &&
                            echo == client.message,
                        "each message comes back whole");
                if (sent_ < last) send_next(client);
            }
        }
    }

private:
    struct Client {
        int fd;
        Message message;
    };

    void send_next(Client &client) {
        client.message.fill(++sent_);
        require(write(client.fd, &client.message, ECHO_BYTES) == ECHO_BYTES, "a message is sent");
    }

    std::vector<Client> clients_;
    const int epoll_ = epoll_create1(0);
    uint64_t sent_ = 0;
};

// The trial ends here, with the server still running.
[[noreturn]] void measure(Clients clients, double scale) {
    Meter meter;
    clients.exchange(kEchoesPerWave);
    repeat_for(scale,
               [&] { meter.time(kEchoesPerWave, [&] { clients.exchange(kEchoesPerWave); }); });
    finish_trial(meter.per_job());
}

Sample with_watches(size_t count, double scale) {
    require(our_strands_open(kThreads, count) == 0, "our strands open");
    const auto serve = [](size_t i, int fd) { require(our_echo(i, fd) == 0, "a watch is made"); };
    measure({count, serve}, scale);
}

// One chain of handlers needs no strand. As ours does, it writes at once, which spares Asio a turn.
struct AsioSession {
    void read() {
        socket.async_read_some(boost::asio::buffer(message), [this](auto error, size_t length) {
            if (error) return;
            socket.write_some(boost::asio::buffer(message, length));
            read();
        });
    }

    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::thread_pool::executor_type>
        socket;
    Message message{};
};

Sample with_asio(size_t count, double scale) {
    boost::asio::thread_pool pool(kThreads);
    std::vector<AsioSession> sessions;
    sessions.reserve(count);
    const auto serve = [&](size_t /*index*/, int fd) {
        sessions.push_back({{pool.get_executor(), boost::asio::ip::tcp::v4(), fd}});
        sessions.back().read();
    };
    measure({count, serve}, scale);
}

std::vector<Row> rows() {
    std::vector<Row> made;
    for (const size_t count : {10, 5000}) {
        made.push_back(
            {"echo/" + std::to_string(count),
             "That many connections echo 64 bytes at a time, on 2 threads",
             {{"watch", {"ours"}, [=](double scale) { return with_watches(count, scale); }},
              {"asio", {"peer"}, [=](double scale) { return with_asio(count, scale); }}},
             {{"ours", "peer", 0.95}},
             "ns per echo"});
    }
    return made;
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
