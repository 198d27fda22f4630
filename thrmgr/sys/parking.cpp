#include "sys/parking.hpp"

#include <array>
#include <memory>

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
    const Guard guard(bucket.mutex);
    bucket.parked.remove(*this);
}

void Parking::sleep_until(Nanos deadline) {
    Bucket &bucket = bucket_of(key_);
    const Guard guard(bucket.mutex);
    while (!woken_ && wakeup_.wait_until(bucket.mutex, deadline)) {
    }
    woken_ = false;
}

void Parking::wake(const void *key) {
    Bucket &bucket = bucket_of(key);
    const Guard guard(bucket.mutex);
    for (Parking &parking : bucket.parked) {
        if (parking.key_ != key || parking.woken_) continue;
        parking.woken_ = true;
        parking.wakeup_.signal();
    }
}

void Parking::reset_after_fork() {
    for (Bucket &bucket : buckets) std::construct_at(&bucket);
}

} // namespace thrmgr::sys
