#include "sys/parking.hpp"

#include <array>
#include <memory>
#include <utility>

#include "sys/lock.hpp"

namespace thrmgr::sys {

namespace {

struct alignas(kCacheLine) Bucket {
    Mutex mutex;
    List<Parking> parked GUARDED_BY(mutex);
};

constexpr int kBucketBits = 8;
constinit std::array<Bucket, 1U << kBucketBits> buckets;

Bucket &bucket_of(const void *key) {
    // Multiplying by 2^64 over the golden ratio spreads addresses that differ in any bit.
    constexpr std::uint64_t kSpread = 0x9e3779b97f4a7c15;
    return buckets[(reinterpret_cast<std::uintptr_t>(key) * kSpread) >> (64 - kBucketBits)];
}

} // namespace

Parking::Parking(const void *key) : key_(key) {
    Bucket &bucket = bucket_of(key_);
    const Guard guard(bucket.mutex);
    bucket.parked.push_back(*this);
}

Parking::~Parking() {
    Bucket &bucket = bucket_of(key_);
    {
        const Guard guard(bucket.mutex);
        bucket.parked.remove(*this);
    }
    if (woken_) wakeup_.wait_until(kNever);
}

// A wake that finds `woken_` still set holds the bucket before this does, so its change is seen.
void Parking::sleep_until(Nanos deadline) {
    if (!wakeup_.wait_until(deadline)) return;
    const Guard guard(bucket_of(key_).mutex);
    woken_ = false;
}

// A woken thread often takes the waker's CPU at once, and would then only block on the bucket. So
// the last post, which is usually the only one, comes after the unlock.
void Parking::wake(const void *key) {
    Bucket &bucket = bucket_of(key);
    Semaphore *last = nullptr;
    {
        const Guard guard(bucket.mutex);
        for (Parking &parking : bucket.parked) {
            if (parking.key_ != key || std::exchange(parking.woken_, true)) continue;
            if (last != nullptr) last->post();
            last = &parking.wakeup_;
        }
    }
    if (last != nullptr) last->post();
}

void Parking::reset_after_fork() {
    for (Bucket &bucket : buckets) std::construct_at(&bucket);
}

} // namespace thrmgr::sys
