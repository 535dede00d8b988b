#include "proto/packed_lookup.h"

#include <algorithm>
#include <string>

#include "util/errors.h"

namespace tunebank {
namespace {

bool SameExplanation(const v1::Answer& a, const v1::Answer& b) {
  const auto same = [](const auto& x, const auto& y) {
    return std::equal(x.begin(), x.end(), y.begin(), y.end());
  };
  return a.match() == b.match() && a.reason() == b.reason() &&
         same(a.unchecked(), b.unchecked()) &&
         same(a.differences(), b.differences()) &&
         same(a.revoked_configs(), b.revoked_configs());
}

}  // namespace

v1::PackedLookupRequest PackLookup(absl::Span<const Selector> selectors,
                                   Fallback fallback) {
  v1::PackedLookupRequest request;
  request.set_allow_fallback(fallback == Fallback::kAllow);
  const Environment* environment = nullptr;
  std::string* keys = nullptr;
  for (const Selector& selector : selectors) {
    if (keys == nullptr || environment->id() != selector.environment().id()) {
      environment = &selector.environment();
      v1::PackedLookupRequest::Query& query = *request.add_queries();
      *query.mutable_environment() = environment->proto();
      keys = query.mutable_keys();
    }
    *keys += selector.key().encoded();
    *keys += '\n';
  }
  return request;
}

absl::StatusOr<v1::PackedLookupRequest> PackLookup(
    const v1::LookupRequest& request) {
  v1::PackedLookupRequest packed;
  packed.set_allow_fallback(request.allow_fallback());
  size_t number = 0;
  for (const v1::LookupRequest::Query& query : request.queries()) {
    v1::PackedLookupRequest::Query& packed_query = *packed.add_queries();
    *packed_query.mutable_environment() = query.environment();
    std::string& keys = *packed_query.mutable_keys();
    for (const v1::Key& key : query.keys()) {
      ++number;
      const size_t start = keys.size();
      KeyParts::Of(key).AppendEncoded(keys);
      const absl::string_view added = absl::string_view(keys).substr(start);
      if (added.find('\n') != absl::string_view::npos ||
          KeyParts::Decode(added).arch.size() != key.arch().size()) {
        return BadInput("key ", number, " has a control character");
      }
      keys += '\n';
    }
  }
  return packed;
}

AnswerPacker::AnswerPacker(size_t count) {
  const auto size = static_cast<int>(count);
  response_.mutable_explanation_indexes()->Resize(size, 0);
  response_.mutable_config_starts()->Resize(size, 0);
  response_.mutable_config_sizes()->Resize(size, 0);
  response_.mutable_times_us()->Resize(size, 0);
  constexpr size_t kUsualConfigBytes = 256;
  response_.mutable_configs()->reserve(count * kUsualConfigBytes);
}

LookupOutcome AnswerPacker::Answer(size_t index, absl::Span<const Offer> offers,
                                   const Environment& wanted,
                                   Fallback fallback) {
  explanation_.Clear();
  const Offer* offer = Match(offers, wanted, fallback, explanation_);
  if (response_.explanations().empty() ||
      !SameExplanation(explanation_, *response_.explanations().rbegin())) {
    *response_.add_explanations() = explanation_;
    last_explanation_bytes_ = explanation_.ByteSizeLong();
  }
  explanation_bytes_ += last_explanation_bytes_;
  const auto place = static_cast<int>(index);
  response_.set_explanation_indexes(place, response_.explanations_size() - 1);
  if (offer == nullptr) return {.reason = explanation_.reason()};
  response_.set_config_starts(place, response_.configs().size());
  response_.set_config_sizes(place, offer->config.size());
  response_.set_times_us(place, offer->time_us);
  response_.mutable_configs()->append(offer->config.data(),
                                      offer->config.size());
  return {.saved_seconds = offer->tuning_seconds};
}

absl::StatusOr<Answers> Answers::Create(v1::PackedLookupResponse response,
                                        size_t count) {
  const auto size = static_cast<int>(count);
  bool well_formed = response.explanation_indexes_size() == size &&
                     response.config_starts_size() == size &&
                     response.config_sizes_size() == size &&
                     response.times_us_size() == size;
  for (int i = 0; well_formed && i < size; ++i) {
    well_formed =
        std::cmp_less(response.explanation_indexes(i),
                      response.explanations_size()) &&
        size_t{response.config_starts(i)} + response.config_sizes(i) <=
            response.configs().size();
  }
  if (!well_formed)
    return absl::InternalError("the server's answers are malformed");
  return Answers(std::move(response));
}

v1::Answer Answers::Unpack(size_t index) const {
  const auto i = static_cast<int>(index);
  v1::Answer answer = response_.explanations(
      static_cast<int>(response_.explanation_indexes(i)));
  answer.set_config(std::string(config(index)));
  answer.set_time_us(response_.times_us(i));
  return answer;
}

}  // namespace tunebank
