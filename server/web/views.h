#ifndef TUNEBANK_SERVER_WEB_VIEWS_H_
#define TUNEBANK_SERVER_WEB_VIEWS_H_

// The values of the templates that several pages share.

#include <cstdint>
#include <set>
#include <string>

#include "proto/json.h"
#include "proto/names.h"

namespace tunebank {

// "2027-01-04 02:58", in UTC.
std::string ShownDate(int64_t unix_seconds);

// "1,234,567".
std::string ShownNumber(uint64_t number);

// Rounded for a table: "468.1 us".
std::string ShownTime(double time_us);

// With a space after each comma, so that it wraps there, and cut to `bytes`.
std::string ShownFields(absl::string_view text, size_t bytes = 240);

// A bar's length.
std::string BarWidth(double value, double greatest);

// Each has a link to what it shows. Long text is cut.
Json KeyView(const v1::Key& key, const v1::Environment& environment);
Json EntryView(const v1::Entry& entry);
Json WantedView(const v1::Wanted& wanted);
Json BundleView(const v1::BundleInfo& bundle);
Json TraceView(const v1::TraceInfo& trace);
Json FindingView(const std::string& trace_id, const v1::Finding& finding);

// `old` and `new`, for _changes.html. Long configs are shown from where they
// differ.
Json ChangeSides(const v1::Measurement& before, const v1::Measurement& after);

// The line as `before`, `match` and `after`, around the first `sought` in it.
Json LineView(const v1::TraceLine& line, absl::string_view sought);

template <typename Messages, typename View>
Json ViewsOf(const Messages& messages, View view) {
  Json views = Json::array();
  for (const auto& message : messages) views.push_back(view(message));
  return views;
}

// The options of a <select>. `chosen` is one of them, unless it is empty.
Json Options(std::set<std::string> names, const std::string& chosen);

template <typename Enum, size_t kCount>
Json Options(const Enum (&choices)[kCount], Enum chosen) {
  return ViewsOf(choices, [&](Enum each) {
    return Json{{"name", NameOf(each)}, {"chosen", each == chosen}};
  });
}

// Those that have entries.
std::set<std::string> ArchsOf(const v1::Stats& stats);
std::set<std::string> ProducersOf(const v1::Stats& stats);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_VIEWS_H_
