#include "server/core/stock_cache.h"

#include <simdjson.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "proto/limits.h"
#include "server/core/winner.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr char kBundledAutotunePrefix[] = "pt2:bundled-autotune-";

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
absl::Status CheckAutotuneValue(absl::string_view value, bool is_bundle) {
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(value.data(), value.size()).get(object) !=
      simdjson::SUCCESS) {
    return BadInput("an autotune value must be a JSON object");
  }
  if (!is_bundle) return absl::OkStatus();
  for (const auto [written_name, member] : object) {
    const absl::string_view name(written_name.data(), written_name.size());
    absl::string_view hash = name;
    if (!absl::ConsumeSuffix(&hash, ".best_config") || !IsHexHash(hash) ||
        !member.is_object()) {
      return BadInput("the bundle member ", Quoted(name),
                      " is not a HASH.best_config object");
    }
  }
  return absl::OkStatus();
}

// Inductor's time_taken_ms is the cost of tuning, and never the kernel's time.
float TuningSeconds(absl::string_view value) {
  simdjson::dom::parser parser;
  double milliseconds = 0;
  const auto error =
      parser.parse(value.data(), value.size())["time_taken_ms"].get(
          milliseconds);
  return error == simdjson::SUCCESS ? static_cast<float>(milliseconds / 1000)
                                    : 0;
}

}  // namespace

absl::Status CheckInductorConfig(absl::string_view config) {
  return CheckAutotuneValue(config, /*is_bundle=*/false);
}

absl::StatusOr<StockCache::Value> StockCache::Get(const Caller& caller,
                                                  absl::string_view key) {
  RETURN_IF_ERROR(CheckStockKey(key));
  const std::optional<v1::Alias> alias = AliasOfKey(key);
  if (!alias.has_value()) return blobs_.Get(caller.name_space, key);
  ASSIGN_OR_RETURN(std::optional<Aliases::Result> result,
                   aliases_.Get(caller, *alias));
  std::optional<std::string> config;
  if (result.has_value()) {
    usage_.CountLookups(caller, {result->key},
                        {{.saved_seconds = result->tuning_seconds}});
    config = std::move(result->config);
  } else {
    usage_.CountLookups(
        caller,
        {Key::Unnamed(alias->file_hash(), alias->tuning_hash()).encoded()},
        {{.reason = v1::REASON_UNTUNED}});
  }
  return std::make_shared<const std::optional<std::string>>(std::move(config));
}

absl::Status StockCache::Set(const Caller& caller, absl::string_view key,
                             absl::string_view value) {
  RETURN_IF_ERROR(caller.CheckMayStore());
  RETURN_IF_ERROR(CheckStockKey(key));
  if (const std::optional<v1::Alias> alias = AliasOfKey(key)) {
    RETURN_IF_ERROR(CheckInductorConfig(value));
    v1::WriteOptions options;
    options.set_writer("Redis door");
    ASSIGN_OR_RETURN(v1::Origin origin, MakeOrigin(caller, options));
    v1::Measurement measurement;
    measurement.set_tuning_seconds(TuningSeconds(value));
    measurement.set_config(value.data(), value.size());
    return aliases_.Set(caller, *alias, std::move(measurement),
                        std::move(origin));
  }
  if (absl::StartsWith(key, kBundledAutotunePrefix)) {
    RETURN_IF_ERROR(CheckAutotuneValue(value, /*is_bundle=*/true));
  }
  return blobs_.Set(caller.name_space, key, value).status();
}

absl::StatusOr<bool> StockCache::Delete(const Caller& caller,
                                        absl::string_view key) {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_WRITE));
  RETURN_IF_ERROR(CheckStockKey(key));
  const std::optional<v1::Alias> alias = AliasOfKey(key);
  return alias.has_value() ? aliases_.Delete(caller, *alias)
                           : blobs_.Set(caller.name_space, key, std::nullopt);
}

absl::Status StockCache::DropCopiesOfResults(const Caller& caller) {
  return blobs_.DeleteByPrefix(caller.name_space, kBundledAutotunePrefix);
}

}  // namespace tunebank
