// An intrusive list, for the places where joining a list must not allocate, and so cannot fail.
#pragma once

#include <atomic>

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

    // With no `next`, it goes to the back.
    void insert_before(T *next, T &item) {
        if (next == nullptr) return push_back(item);
        T *previous = (next->*links).previous;
        item.*links = {previous, next};
        (previous != nullptr ? (previous->*links).next : front_) = &item;
        (next->*links).previous = &item;
    }

    // Null if it is empty.
    T *pop_front() {
        T *item = front_;
        if (item != nullptr) remove(*item);
        return item;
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
