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
         same(a.differences(), b.differences());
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
  response_.mutable_configs()->reserve(count *
                                       256);  // What most configs fit in.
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

absl::StatusOr<std::vector<v1::Answer>> UnpackAnswers(
    const v1::PackedLookupResponse& response, size_t count) {
  const auto malformed = [] {
    return absl::InternalError("the server's answers are malformed");
  };
  const auto size = static_cast<int>(count);
  if (response.explanation_indexes_size() != size ||
      response.config_starts_size() != size ||
      response.config_sizes_size() != size ||
      response.times_us_size() != size) {
    return malformed();
  }
  std::vector<v1::Answer> answers(count);
  for (int i = 0; i < size; ++i) {
    const auto explanation = static_cast<int>(response.explanation_indexes(i));
    const size_t start = response.config_starts(i);
    if (explanation < 0 || explanation >= response.explanations_size() ||
        start + response.config_sizes(i) > response.configs().size()) {
      return malformed();
    }
    answers[i].MergeFrom(response.explanations(explanation));
    answers[i].set_config(response.configs().data() + start,
                          response.config_sizes(i));
    answers[i].set_time_us(response.times_us(i));
  }
  return answers;
}

}  // namespace tunebank
