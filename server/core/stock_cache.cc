#include "server/core/stock_cache.h"

#include <simdjson.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "proto/limits.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr char kBundledAutotunePrefix[] = "pt2:bundled-autotune-";

// Strings, end to end in one buffer.
class TextList {
 public:
  template <typename... Pieces>
  void Add(const Pieces&... pieces) {
    (bytes_.append(pieces.data(), pieces.size()), ...);
    ends_.push_back(bytes_.size());
  }

  absl::Span<const absl::string_view> Views() {
    size_t start = 0;
    views_.clear();
    for (const size_t end : ends_) {
      views_.emplace_back(bytes_.data() + start, end - start);
      start = end;
    }
    return views_;
  }

  void Clear() {
    bytes_.clear();
    ends_.clear();
  }

 private:
  std::string bytes_;
  std::vector<size_t> ends_;
  std::vector<absl::string_view> views_;
};

// An autotune result's key is "pt2:TUNING_HASH::FILE_HASH:c1".
std::optional<v1::Alias> AliasOfKey(absl::string_view key) {
  if (!absl::ConsumePrefix(&key, "pt2:") || !absl::ConsumeSuffix(&key, ":c1") ||
      key.size() != 130 || key.substr(64, 2) != "::") {
    return std::nullopt;
  }
  v1::Alias alias;
  alias.set_tuning_hash(std::string(key.substr(0, 64)));
  alias.set_file_hash(std::string(key.substr(66)));
  if (!CheckAlias(alias).ok()) return std::nullopt;
  return alias;
}

absl::Status CheckStockKey(absl::string_view key) {
  if (key.size() <= limits::kBlobNameBytes) return absl::OkStatus();
  return BadInput("the key is past the limit of ", limits::kBlobNameBytes,
                  " bytes");
}

// Inductor crashes on an autotune value that is not a JSON object, and makes a
// path of each name in a bundle of them.
// Returns its time_taken_ms in seconds, which is the cost of tuning, and never
// the kernel's time.
absl::StatusOr<float> CheckAutotuneValue(absl::string_view value,
                                         bool is_bundle) {
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser for_large;
  simdjson::dom::parser& parser =
      value.size() <= 16 * limits::kKiB ? kept : for_large;
  simdjson::dom::object object;
  if (parser.parse(value.data(), value.size()).get(object) !=
      simdjson::SUCCESS) {
    return BadInput("an autotune value must be a JSON object");
  }
  double milliseconds = 0;
  if (!is_bundle)
    return object["time_taken_ms"].get(milliseconds) == simdjson::SUCCESS
               ? static_cast<float>(milliseconds / 1000)
               : 0;
  for (const auto [written_name, member] : object) {
    const absl::string_view name(written_name.data(), written_name.size());
    absl::string_view hash = name;
    if (!absl::ConsumeSuffix(&hash, ".best_config") || !IsHexHash(hash) ||
        !member.is_object()) {
      return BadInput("the bundle member ", Quoted(name),
                      " is not a HASH.best_config object");
    }
  }
  return 0;
}

}  // namespace

absl::Status CheckInductorConfig(absl::string_view config) {
  return CheckAutotuneValue(config, /*is_bundle=*/false).status();
}

absl::StatusOr<std::optional<std::string>> StockCache::Get(
    const Caller& caller, absl::string_view key) {
  absl::StatusOr<std::optional<std::string>> result;
  GetAll(
      caller, {key},
      [&](const absl::Status& status, std::optional<absl::string_view> value) {
        if (status.ok()) {
          result = std::optional<std::string>(value);
        } else {
          result = status;
        }
      });
  return result;
}

void StockCache::GetAll(const Caller& caller,
                        absl::Span<const absl::string_view> keys,
                        ValueVisitor visit) {
  constexpr size_t kKeysPerRun = 128;
  // These keep their memory from call to call.
  thread_local TextList names;
  thread_local TextList counted;
  thread_local std::vector<LookupOutcome> outcomes;
  const auto serve = [&](const StockAnswers::Answer& answer) {
    const bool is_hit = !answer.config.empty();
    visit(absl::OkStatus(),
          is_hit ? std::optional(answer.config) : std::nullopt);
    counted.Add(answer.key);
    outcomes.push_back(
        {is_hit ? v1::REASON_NONE : v1::REASON_UNTUNED, answer.tuning_seconds});
  };
  const auto serve_if_current = [&](const StockAnswers::Answer& answer) {
    if (!aliases_.Holds(answer.stamps)) return false;
    serve(answer);
    return true;
  };
  for (size_t first = 0; first < keys.size(); first += kKeysPerRun) {
    const auto run = keys.subspan(first, kKeysPerRun);
    for (const absl::string_view key : run)
      names.Add(caller.name_space, kSeparator,
                key.substr(0, limits::kBlobNameBytes));
    const absl::Span<const absl::string_view> wanted = names.Views();
    for (size_t i = 0; (i += answers_.Visit(wanted.subspan(i),
                                            serve_if_current)) < run.size();
         ++i) {
      if (const absl::Status status =
              GetUncached(caller, run[i], wanted[i], visit, serve);
          !status.ok())
        visit(status, std::nullopt);
    }
    usage_.CountLookups(caller, counted.Views(), outcomes);
    names.Clear();
    counted.Clear();
    outcomes.clear();
  }
}

absl::Status StockCache::GetUncached(
    const Caller& caller, absl::string_view key, absl::string_view name,
    ValueVisitor visit,
    absl::FunctionRef<void(const StockAnswers::Answer&)> serve) {
  RETURN_IF_ERROR(CheckStockKey(key));
  const std::optional<v1::Alias> alias = AliasOfKey(key);
  if (!alias.has_value()) {
    ASSIGN_OR_RETURN(const auto blob, blobs_.Get(caller.name_space, key));
    visit(absl::OkStatus(), *blob);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Aliases::Result result, aliases_.Get(caller, *alias));
  // Other doors take any bytes for a config.
  if (!result.config.empty() && !CheckInductorConfig(result.config).ok())
    result.config.clear();
  KeyParts parts = KeyParts::Decode(result.key);
  parts.signature = "";
  const std::string counted = parts.Encoded();
  const StockAnswers::Answer answer = {result.config, counted,
                                       result.tuning_seconds, result.stamps};
  answers_.Keep(name, answer);
  serve(answer);
  return absl::OkStatus();
}

absl::Status StockCache::Set(const Caller& caller, absl::string_view key,
                             absl::string_view value) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Step> step,
                   Prepare(caller, key, value));
  return TransactStep(engine_, *step);
}

void StockCache::SetAll(absl::Span<Write* const> writes) {
  std::vector<std::unique_ptr<Step>> steps;
  for (Write* write : writes) {
    absl::StatusOr<std::unique_ptr<Step>> step =
        Prepare(*write->caller, write->key, write->value);
    write->result = step.status();
    if (step.ok()) steps.push_back(*std::move(step));
  }
  const std::vector<absl::Status> results = TransactSteps(engine_, steps);
  auto next = results.begin();
  for (Write* write : writes) {
    if (write->result.ok()) write->result = *next++;
  }
}

absl::StatusOr<std::unique_ptr<Step>> StockCache::Prepare(
    const Caller& caller, absl::string_view key, absl::string_view value) {
  RETURN_IF_ERROR(caller.CheckMayStore());
  RETURN_IF_ERROR(CheckStockKey(key));
  if (const std::optional<v1::Alias> alias = AliasOfKey(key)) {
    ASSIGN_OR_RETURN(const float seconds,
                     CheckAutotuneValue(value, /*is_bundle=*/false));
    v1::WriteOptions options;
    options.set_writer("Redis door");
    ASSIGN_OR_RETURN(v1::Origin origin, MakeOrigin(caller, options));
    v1::Measurement measurement;
    measurement.set_tuning_seconds(seconds);
    measurement.set_config(value.data(), value.size());
    return aliases_.PrepareSet(caller, *alias, std::move(measurement),
                               std::move(origin));
  }
  if (absl::StartsWith(key, kBundledAutotunePrefix)) {
    RETURN_IF_ERROR(CheckAutotuneValue(value, /*is_bundle=*/true).status());
  }
  return blobs_.PrepareSet(caller.name_space, key, value);
}

absl::StatusOr<bool> StockCache::Delete(const Caller& caller,
                                        absl::string_view key) {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_WRITE));
  RETURN_IF_ERROR(CheckStockKey(key));
  const std::optional<v1::Alias> alias = AliasOfKey(key);
  return alias.has_value() ? aliases_.Delete(caller, *alias)
                           : blobs_.Set(caller.name_space, key, std::nullopt);
}

absl::StatusOr<std::unique_ptr<Step>> StockCache::PrepareToDropCopies(
    const Caller& caller) {
  return blobs_.PrepareDeletion(caller.name_space, kBundledAutotunePrefix);
}

}  // namespace tunebank
