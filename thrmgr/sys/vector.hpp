// A growable array that reports a lack of memory by returning false, and is then unchanged.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "sys/memory.hpp"

namespace thrmgr::sys {

template <typename T>
class Vector {
public:
    constexpr Vector() = default;
    Vector(Vector &&other) noexcept { swap(other); }
    Vector &operator=(Vector &&other) noexcept {
        Vector(std::move(other)).swap(*this);
        return *this;
    }
    ~Vector() {
        clear();
        if (items_ != nullptr) deallocate(items_);
    }

    // Up to that size, push_back and resize then cannot fail.
    [[nodiscard]] bool reserve(std::size_t capacity) {
        if (capacity <= capacity_) return true;
        constexpr std::size_t kItemSize = sizeof(T); // NOLINT(bugprone-sizeof-expression): any T
        if (capacity > PTRDIFF_MAX / kItemSize) return false;
        auto *items = static_cast<T *>(allocate(capacity * kItemSize, alignof(T)));
        if (items == nullptr) return false;
        std::uninitialized_move(begin(), end(), items);
        std::destroy(begin(), end());
        if (items_ != nullptr) deallocate(items_);
        items_ = items;
        capacity_ = capacity;
        return true;
    }

    [[nodiscard]] bool push_back(T item) {
        if (!grow_to(size_ + 1)) return false;
        std::construct_at(end(), std::move(item));
        ++size_;
        return true;
    }

    // New items are value-initialized.
    [[nodiscard]] bool resize(std::size_t size) {
        if (!grow_to(size)) return false;
        for (; size_ < size; ++size_) std::construct_at(end());
        while (size_ > size) pop_back();
        return true;
    }

    void pop_back() { std::destroy_at(items_ + --size_); }
    // Keeps the capacity.
    void clear() { std::destroy_n(items_, std::exchange(size_, 0)); }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t capacity() const { return capacity_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    [[nodiscard]] T *data() { return items_; }
    [[nodiscard]] const T *data() const { return items_; }
    [[nodiscard]] T *begin() { return items_; }
    [[nodiscard]] const T *begin() const { return items_; }
    [[nodiscard]] T *end() { return items_ + size_; }
    [[nodiscard]] const T *end() const { return items_ + size_; }
    [[nodiscard]] T &operator[](std::size_t index) { return items_[index]; }
    [[nodiscard]] const T &operator[](std::size_t index) const { return items_[index]; }
    [[nodiscard]] T &back() { return items_[size_ - 1]; }
    [[nodiscard]] const T &back() const { return items_[size_ - 1]; }

private:
    // Doubling keeps a run of small steps linear.
    bool grow_to(std::size_t size) {
        return size <= capacity_ || reserve(std::max(size, 2 * capacity_));
    }

    void swap(Vector &other) noexcept {
        std::swap(items_, other.items_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T *items_ = nullptr;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

} // namespace thrmgr::sys
