// Shared ownership.
#pragma once

#include <utility>

#include "sys/memory.hpp"
#include "sys/primitives.hpp"

namespace thrmgr::sys {

// Starts with one reference, and is deleted by the last release.
class RefCounted : public Allocated {
public:
    RefCounted(const RefCounted &) = delete;
    RefCounted &operator=(const RefCounted &) = delete;

    void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
    // For a caller that found the object in a list. False if it is being deleted.
    [[nodiscard]] bool try_retain();
    void release();

protected:
    RefCounted() = default;
    virtual ~RefCounted() = default;

private:
    Atomic<std::uint32_t> references_{1};
};

// One reference, or none.
template <typename T>
class Ref {
public:
    Ref() = default;
    explicit Ref(T &object) : object_(&object) { object.retain(); }
    Ref(Ref &&other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
    Ref &operator=(Ref other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Ref() {
        if (object_ != nullptr) object_->release();
    }

    // Takes over a reference that the caller has.
    static Ref adopt(T *object) {
        Ref adopted;
        adopted.object_ = object;
        return adopted;
    }

    explicit operator bool() const { return object_ != nullptr; }
    T &operator*() const { return *object_; }
    T *operator->() const { return object_; }

private:
    T *object_ = nullptr;
};

} // namespace thrmgr::sys
