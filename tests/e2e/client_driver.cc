// The C++ client, for test_client_cases.py. client_driver.py is its twin, and
// describes the commands.

#include <iostream>
#include <string>

#include "absl/time/clock.h"
#include "client/cpp/client.h"

int main() {
  double timeout = 0;
  double pause = 0;
  double patience = 0;
  std::cin >> timeout >> pause >> patience;
  tunebank::Client client({.timeout = absl::Seconds(timeout),
                           .pause = absl::Seconds(pause),
                           .patience = absl::Seconds(patience)});
  std::cout << "ready" << std::endl;
  double seconds = 0;
  for (std::string command, kernel, config;
       std::cin >> command >> kernel >> config >> seconds;) {
    const tunebank::Selector selector =
        tunebank::Selector::Create(
            {.kernel = kernel, .signature = "M=1", .arch = "sm90"})
            .value();
    tunebank::v1::Measurement own;
    own.set_config(config);
    std::string reply = "error";
    if (command == "tune") {
      reply = client.GetOrTune(selector, [&] {
        std::cout << "tuning" << std::endl;
        absl::SleepFor(absl::Seconds(seconds));
        return own;
      });
    } else if (command == "put") {
      if (client.Put(selector, own).ok()) reply = "stored";
    } else if (const auto answer = client.Lookup(selector); answer.ok()) {
      reply = answer->config().empty() ? "miss" : answer->config();
    }
    std::cout << reply << std::endl;
  }
}
