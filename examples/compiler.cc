// A tiny compiler. It picks the tile size of a matrix transpose on this CPU by
// timing the candidates, and only the first run in a fleet has to.
//
//   example_compiler [SIZE]

#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "client/cpp/client.h"

namespace {

double TimeTranspose(size_t size, size_t tile) {
  const std::vector<float> in(size * size, 1);
  std::vector<float> out(size * size);
  const auto start = std::chrono::steady_clock::now();
  for (size_t top = 0; top < size; top += tile) {
    for (size_t left = 0; left < size; left += tile) {
      for (size_t row = top; row < std::min(top + tile, size); ++row) {
        for (size_t column = left; column < std::min(left + tile, size);
             ++column) {
          out[column * size + row] = in[row * size + column];
        }
      }
    }
  }
  [[maybe_unused]] const volatile float used = out.back();
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now() - start)
      .count();
}

tunebank::v1::Measurement TuneTranspose(size_t size) {
  std::vector<tunebank::v1::Candidate> tried;
  for (const size_t tile : {4, 8, 16, 32, 64}) {
    tunebank::v1::Candidate& candidate = tried.emplace_back();
    candidate.set_config("tile=" + std::to_string(tile));
    candidate.set_time_us(TimeTranspose(size, tile));
    std::cout << "timed " << candidate.config() << ": " << candidate.time_us()
              << " us\n";
  }
  std::sort(tried.begin(), tried.end(), [](const auto& a, const auto& b) {
    return a.time_us() < b.time_us();
  });
  tunebank::v1::Measurement best;
  best.set_config(tried.front().config());
  best.set_time_us(tried.front().time_us());
  best.mutable_candidates()->Add(tried.begin() + 1, tried.end());
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  size_t size = 2048;
  if (argc > 1 &&
      (!absl::SimpleAtoi(argv[1], &size) || size == 0 || size > 16384)) {
    std::cerr << "usage: example_compiler [SIZE]\n";
    return 2;
  }
  utsname machine{};
  uname(&machine);
  const absl::StatusOr<tunebank::Selector> selector =
      tunebank::Selector::Create(
          {.kernel = "transpose",
           .signature = "dtype=f32,N=" + std::to_string(size),
           .arch = machine.machine,
           .compute_units = std::thread::hardware_concurrency(),
           .toolchain = {{"compiler", __VERSION__}}});
  if (!selector.ok()) {
    std::cerr << selector.status().message() << "\n";
    return 2;
  }

  // With no server, this warns once and tunes.
  tunebank::Client client;
  const std::string config =
      client.GetOrTune(*selector, [size] { return TuneTranspose(size); });
  std::cout << "using " << config << "\n";
  return 0;
}
