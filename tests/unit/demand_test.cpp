#include "backend/demand.h"

#include "catch.h"

using namespace keepup;

TEST_CASE("a burst is the runs that follow each other without a pause") {
  Demand demand;
  Clock::time_point now = Clock::now();
  const auto run_after = [&](Duration gap, int count) {
    for (int run = 0; run < count; ++run) demand.note_request(now += gap);
  };
  CHECK(demand.largest_burst(now) == 0);
  run_after(Demand::longest_gap + Duration(1), 5);
  CHECK(demand.largest_burst(now) == 1);
  run_after(Demand::longest_gap, 7);
  CHECK(demand.largest_burst(now) == 8);
  CHECK(demand.burst_ends() == now + Demand::longest_gap);

  SECTION("the time that a run waits for its container is no pause") {
    demand.note_served(now += std::chrono::seconds(3));
    run_after(Duration(10), 1);
    CHECK(demand.largest_burst(now) == 9);
  }
  SECTION("the largest counts until it is too old") {
    const Clock::time_point forgotten = now + Demand::memory + Duration(1);
    run_after(std::chrono::seconds(30), 1);
    run_after(Duration(10), 2);
    CHECK(demand.largest_burst(now) == 8);
    CHECK(demand.largest_burst(forgotten) == 3);
    CHECK(demand.largest_burst(now + Demand::memory + Duration(1)) == 0);
  }
}

TEST_CASE("spares take a twentieth of the available memory, and there can always be one") {
  CHECK(spares_within_memory("MemFree:        9000000 kB\nMemAvailable:    3276800 kB\nCached: 1 kB\n") == 10);
  CHECK(spares_within_memory("MemAvailable:    3276799 kB\n") == 9);
  CHECK(spares_within_memory("MemAvailable:       1000 kB\n") == 1);
  CHECK(spares_within_memory("") == 1);
}
