#include <algorithm>
#include <array>
#include <iostream>
#include <random>
#include <thread>
#include <vector>

#include "load.h"
#include "streambox/sender.h"

// The Yahoo Streaming Benchmark (YSB) counts the ad views of each campaign in each window.
// RowYsbJob.java runs it on the rows that are sent from here, and has the same constants.

namespace streambox::load {
namespace {

constexpr int64_t kCampaigns = 100;
constexpr int64_t kAds = 1000;
constexpr int64_t kView = 0;  // the event type that is counted
constexpr int64_t kWindowMillis = 1000;
constexpr uint64_t kRecordsPerWindow = 10'000'000;

struct AdEvent {
  int64_t user, page, ad, ad_type, event_type, time, ip_address;
};

// Returns the rows of one window, far more than a cache holds. Each later window repeats them.
std::vector<AdEvent> first_window(uint64_t records) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp): loop and job must get the same rows
  std::vector<AdEvent> events(std::min(records, kRecordsPerWindow));
  for (uint64_t i = 0; i < events.size(); ++i) {
    const auto below = [&](uint64_t limit) { return static_cast<int64_t>(random() % limit); };
    const auto time = static_cast<int64_t>(i * kWindowMillis / kRecordsPerWindow);
    // There are five ad types and three event types. The ranges of the unused ids are arbitrary.
    events[i] = {below(1 << 30), below(1 << 20), below(kAds),   below(5),
                 below(3),       time,           below(1 << 30)};
  }
  return events;
}

}  // namespace

// YSB as one hand-written loop. It uses what its author would know: ad ids are dense, and a count
// can be added without a branch.
void run_fused_ysb(uint64_t records) {
  const std::vector<AdEvent> events = first_window(records);
  std::array<uint8_t, kAds> campaign_of{};
  for (int64_t ad = 0; ad < kAds; ++ad) campaign_of[ad] = static_cast<uint8_t>(ad % kCampaigns);
  std::vector<std::array<uint64_t, kCampaigns>> counts(records / kRecordsPerWindow + 1);

  const int64_t start = now_nanos();
  for (uint64_t done = 0; done < records; done += kRecordsPerWindow) {
    const auto shift = static_cast<int64_t>(done / kRecordsPerWindow * kWindowMillis);
    for (uint64_t i = 0, count = std::min(kRecordsPerWindow, records - done); i < count; ++i) {
      const AdEvent& event = events[i];
      const uint64_t window = static_cast<uint64_t>(event.time + shift) / kWindowMillis;
      counts[window][campaign_of[event.ad]] += event.event_type == kView ? 1 : 0;
    }
  }
  const int64_t end = now_nanos();

  // RowYsbJob computes the same checksum, so that its output can be compared with this loop's.
  uint64_t checksum = 0;
  for (uint64_t window = 0; window < counts.size(); ++window) {
    for (uint64_t campaign = 0; campaign < kCampaigns; ++campaign) {
      const uint64_t views = counts[window][campaign];
      checksum += (window * kCampaigns + campaign + 1) * views * views;
    }
  }
  std::cout << "seconds " << static_cast<double>(end - start) / 1e9 << "\nchecksum "
            << static_cast<int64_t>(checksum) << "\n";
}

void send_ysb(const std::string& address, uint64_t records, uint64_t rate) {
  const std::vector<AdEvent> events = first_window(records);
  Sender sender(address);
  const int64_t start = now_nanos();
  std::cout << "started " << start << "\n";
  for (uint64_t sent = 0; sent < records;) {
    const uint64_t window = sent / kRecordsPerWindow;
    const uint64_t first = sent % kRecordsPerWindow;
    const auto shift = static_cast<int64_t>(window * kWindowMillis);
    const Sender::Space space = sender.reserve();
    const uint64_t count =
        std::min({space.size / sizeof(AdEvent), kRecordsPerWindow - first, records - sent});
    std::transform(&events[first], &events[first] + count, reinterpret_cast<AdEvent*>(space.data),
                   [shift](AdEvent event) {
                     event.time += shift;
                     return event;
                   });
    sender.commit(count * sizeof(AdEvent));
    sent += count;
    // With a rate, the time that is printed is when the watermark was due, so that falling behind
    // counts as delay too.
    const int64_t due = rate == 0 ? now_nanos() : due_nanos(start, sent, rate);
    std::this_thread::sleep_for(std::chrono::nanoseconds(due - now_nanos()));
    if (sent % kRecordsPerWindow == 0) {
      sender.watermark(shift + kWindowMillis);
      std::cout << "closed " << window << " " << due << "\n";
    }
  }
  sender.finish();
}

}  // namespace streambox::load
