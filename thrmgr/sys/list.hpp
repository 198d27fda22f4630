// An intrusive list, for the places where joining a list must not allocate, and so cannot fail.
#pragma once

#include <atomic>
#include <initializer_list>

namespace thrmgr::sys {

template <typename T>
struct Links {
    T *previous = nullptr;
    T *next = nullptr;
};

template <typename T, Links<T> T::*links = &T::links>
class List {
public:
    class Iterator {
    public:
        explicit Iterator(T *item) : item_(item) {}
        T &operator*() const { return *item_; }
        void operator++() { item_ = (item_->*links).next; }
        bool operator==(const Iterator &) const = default;

    private:
        T *item_;
    };

    [[nodiscard]] Iterator begin() const { return Iterator(front_); }
    [[nodiscard]] Iterator end() const { return Iterator(nullptr); }
    [[nodiscard]] bool empty() const { return front_ == nullptr; }
    [[nodiscard]] T *front() const { return front_; }
    [[nodiscard]] T *back() const { return back_; }

    void push_back(T &item) {
        item.*links = {back_, nullptr};
        std::atomic_signal_fence(std::memory_order_release); // see repair_after_fork
        (back_ != nullptr ? (back_->*links).next : front_) = &item;
        back_ = &item;
    }

    // Lets the cache misses of a later remove overlap with other work.
    static void prefetch_neighbours(const T &item) {
        for (const T *neighbour : {(item.*links).previous, (item.*links).next}) {
            if (neighbour != nullptr) __builtin_prefetch(&(neighbour->*links), 1);
        }
    }

    void remove(T &item) {
        const auto [previous, next] = item.*links;
        (previous != nullptr ? (previous->*links).next : front_) = next;
        (next != nullptr ? (next->*links).previous : back_) = previous;
    }

    // The forward links are whole at every moment, even if a thread vanishes while changing them.
    void repair_after_fork() {
        back_ = nullptr;
        for (T &item : *this) {
            (item.*links).previous = back_;
            back_ = &item;
        }
    }

private:
    T *front_ = nullptr;
    T *back_ = nullptr;
};

} // namespace thrmgr::sys
