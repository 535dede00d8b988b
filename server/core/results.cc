#include "server/core/results.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "proto/limits.h"
#include "proto/match.h"
#include "proto/measurement.h"
#include "proto/packed_lookup.h"
#include "proto/selector.h"
#include "server/core/offers.h"
#include "storage/winner.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

absl::Status TooManyKeys() {
  return BadInput("one lookup may ask for ", limits::kKeysPerLookup,
                  " keys at most");
}

absl::Status AnswersTooLarge() {
  return BadInput("the answers are past the limit of ",
                  FormatBytes(limits::kMessageBytes), "; ask for fewer keys");
}

Fallback FallbackOf(const auto& request) {
  return request.allow_fallback() ? Fallback::kAllow : Fallback::kRefuse;
}

// A request's keys, and the environment that each is wanted for.
struct WantedKeys {
  absl::Status Add(const v1::PackedLookupRequest::Query& query) {
    // An arch's spelling can add to the environment.
    absl::flat_hash_map<absl::string_view, const Environment*> by_arch;
    for (absl::string_view rest = query.keys(); !rest.empty();) {
      if (keys.size() == limits::kKeysPerLookup) return TooManyKeys();
      const absl::string_view key = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(key.size() + 1, rest.size()));
      const absl::string_view arch = key.substr(key.rfind('\0') + 1);
      const Environment*& environment = by_arch[arch];
      if (environment == nullptr) {
        ASSIGN_OR_RETURN(distinct_environments.emplace_back(),
                         Environment::Create(query.environment(), arch));
        environment = &distinct_environments.back();
        environment_bytes += environment->EstimatedBytes();
        if (environment_bytes > limits::kMessageBytes)
          return BadInput("the lookup states too many environments");
      }
      keys.push_back(key);
      environments.push_back(environment);
    }
    return absl::OkStatus();
  }

  std::vector<absl::string_view> keys;
  std::vector<const Environment*> environments;
  std::deque<Environment> distinct_environments;
  size_t environment_bytes = 0;
};

// Gives each hit its winner's candidates, and counts their size in `bytes`.
absl::Status AddCandidates(const Reader& reader, const Caller& caller,
                           const v1::LookupRequest& request,
                           v1::LookupResponse& response, size_t& bytes) {
  auto next = response.mutable_answers()->begin();
  for (const v1::LookupRequest::Query& query : request.queries()) {
    for (const v1::Key& key : query.keys()) {
      v1::Answer& answer = *next++;
      if (!IsHit(answer)) continue;
      ASSIGN_OR_RETURN(
          const Selector selector,
          Selector::Create(KeyParts::Of(key), query.environment()));
      ASSIGN_OR_RETURN(
          answer, ReadAnswer(reader, caller, selector, FallbackOf(request)));
      bytes += answer.ByteSizeLong();
      if (bytes > limits::kMessageBytes) return AnswersTooLarge();
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckLookupSize(size_t keys, size_t bytes) {
  if (keys > limits::kKeysPerLookup) return TooManyKeys();
  return bytes > limits::kMessageBytes ? AnswersTooLarge() : absl::OkStatus();
}

absl::StatusOr<v1::Answer> ReadAnswer(const Reader& reader,
                                      const Caller& caller,
                                      const Selector& selector,
                                      Fallback fallback) {
  ASSIGN_OR_RETURN(const KeyRecord record,
                   EntryTable::Read(reader, caller.name_space, selector.key()));
  const KeyOffers offers(record);
  v1::Answer answer;
  if (const Offer* hit =
          Match(offers.offers(), selector.environment(), fallback, answer)) {
    const auto place = static_cast<int>(hit - offers.offers().data());
    const v1::Measurement& winner =
        WinnerOf(record.entries(place))->measurement();
    answer.set_config(winner.config());
    answer.set_time_us(winner.time_us());
    *answer.mutable_candidates() = winner.candidates();
  }
  return answer;
}

absl::StatusOr<v1::PackedLookupResponse> Results::Lookup(
    const Caller& caller, const v1::PackedLookupRequest& request) {
  WantedKeys wanted;
  for (const auto& query : request.queries()) {
    if (const absl::Status status = wanted.Add(query); !status.ok()) {
      return At(absl::StrCat("key ", wanted.keys.size() + 1), status);
    }
  }
  const Fallback fallback = FallbackOf(request);
  AnswerPacker packer(wanted.keys.size());
  absl::FixedArray<LookupOutcome> outcomes(wanted.keys.size());
  RETURN_IF_ERROR(entries_.FindWinners(
      caller.name_space, wanted.keys,
      [&](size_t i, absl::Span<const Offer> winners) {
        if (packer.bytes() > limits::kMessageBytes) return;
        outcomes[i] =
            packer.Answer(i, winners, *wanted.environments[i], fallback);
      }));
  if (packer.bytes() > limits::kMessageBytes) return AnswersTooLarge();
  usage_.CountLookups(caller, wanted.keys, outcomes, wanted.environments);
  return std::move(packer).Finish();
}

absl::StatusOr<v1::LookupResponse> Results::Lookup(
    const Caller& caller, const v1::LookupRequest& request) {
  ASSIGN_OR_RETURN(const v1::PackedLookupRequest packed, PackLookup(request));
  ASSIGN_OR_RETURN(v1::PackedLookupResponse found, Lookup(caller, packed));
  size_t bytes = found.configs().size();
  const size_t count = found.times_us_size();
  ASSIGN_OR_RETURN(const Answers answers,
                   Answers::Create(std::move(found), count));
  v1::LookupResponse response;
  for (size_t i = 0; i < count; ++i)
    *response.add_answers() = answers.Unpack(i);
  if (request.with_candidates())
    RETURN_IF_ERROR(AddCandidates(engine_, caller, request, response, bytes));

  if (request.file_hashes_size() > limits::kKeysPerLookup) return TooManyKeys();
  // Each once, or a short request could make any amount of work.
  const absl::flat_hash_set<absl::string_view> distinct(
      request.file_hashes().begin(), request.file_hashes().end());
  RETURN_IF_ERROR(aliases_.FindUnnamed(
      caller, std::vector<std::string>(distinct.begin(), distinct.end()),
      [&](v1::LookupResponse::Unnamed& unnamed) {
        bytes += unnamed.ByteSizeLong();
        if (bytes <= limits::kMessageBytes)
          *response.add_unnamed() = std::move(unnamed);
      }));
  if (bytes > limits::kMessageBytes) return AnswersTooLarge();
  return response;
}

absl::StatusOr<v1::PutResponse> Results::Put(const Caller& caller,
                                             const v1::PutRequest& request) {
  RETURN_IF_ERROR(caller.CheckMayStore());
  ASSIGN_OR_RETURN(const v1::Origin origin,
                   MakeOrigin(caller, request.options()));
  if (request.has_alias()) RETURN_IF_ERROR(CheckAlias(request.alias()));
  if (request.has_alias() && !request.has_key()) {
    RETURN_IF_ERROR(
        aliases_.Set(caller, request.alias(), request.measurement(), origin));
    return v1::PutResponse();
  }
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(request.key()), request.environment()));
  ASSIGN_OR_RETURN(v1::PutResponse response,
                   PutNamed(caller, selector, request.measurement(), origin));
  if (request.has_alias() && response.has_winner()) {
    RETURN_IF_ERROR(aliases_.Name(caller, request.alias(), selector,
                                  response.winner().measurement().config()));
  }
  return response;
}

absl::StatusOr<v1::PutResponse> Results::PutNamed(const Caller& caller,
                                                  const Selector& selector,
                                                  v1::Measurement measurement,
                                                  const v1::Origin& origin) {
  RETURN_IF_ERROR(Canonicalize(measurement));
  v1::PutResponse response;
  const auto submit = [&](size_t /*index*/, KeyRecord& record,
                          const Resolver& resolve) {
    const EntryRecord& entry = FindOrAddEntry(record, selector.environment());
    const std::optional<std::string> old_config = ServedConfig(entry);
    const bool changed = OfferDirectly(selector.environment(), measurement,
                                       origin, resolve, record);
    response.Clear();
    response.set_verdict(
        VerdictOn(measurement, /*is_best=*/true, old_config, entry));
    if (const v1::Submission* winner = WinnerOf(entry)) {
      *response.mutable_winner() = *winner;
    }
    return changed;
  };
  const EntryTable::Update update(entries_, caller.name_space,
                                  {selector.key().encoded()});
  RETURN_IF_ERROR(engine_.Transact(update.guarded(),
                                   [&](const Reader& reader, Batch& batch) {
                                     return update.Apply(reader, submit, batch);
                                   }));
  return response;
}

}  // namespace tunebank
