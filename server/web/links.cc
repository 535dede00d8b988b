#include "server/web/links.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/signature.h"
#include "util/hash.h"
#include "util/url.h"

namespace tunebank {

std::string UrlHash(absl::string_view bytes) {
  return absl::StrCat(absl::Hex(StableHash(bytes)));
}

std::string KeyLink(const std::string& path, const v1::Key& key,
                    Parameters more) {
  more.insert({{"producer", key.producer()},
               {"kernel", key.kernel()},
               {"signature", key.signature()},
               {"arch", key.arch()}});
  return FormatUrlTarget({path, std::move(more)});
}

v1::Key KeyOf(const PageRequest& request) {
  v1::Key key;
  KeyParts{request["producer"], request["kernel"], request["signature"],
           request["arch"]}
      .ToProto(key);
  return key;
}

std::string EnvironmentTag(const v1::Environment& environment) {
  return UrlHash(EnvironmentId(environment));
}

std::string EntryLink(const v1::Key& key, const v1::Environment& environment) {
  return KeyLink("/entry", key, {{"env", EnvironmentTag(environment)}});
}

absl::StatusOr<v1::GetEntriesResponse> EntriesOf(const PageRequest& request) {
  v1::GetEntriesRequest query;
  *query.mutable_key() = KeyOf(request);
  ASSIGN_OR_RETURN(v1::GetEntriesResponse found,
                   request.bank.catalog.GetEntries(request.caller, query));
  const std::string tag = request["env"];
  auto& entries = *found.mutable_entries();
  const auto named = std::find_if(
      entries.pointer_begin(), entries.pointer_end(),
      [&](const v1::Entry* entry) {
        return tag.empty() || EnvironmentTag(entry->environment()) == tag;
      });
  if (named == entries.pointer_end())
    return absl::NotFoundError("there is no such entry");
  std::rotate(entries.pointer_begin(), named, named + 1);
  return found;
}

std::string WhyLink(const v1::Key& key, const v1::Environment& environment) {
  std::string toolchain;
  for (const v1::Fact& fact : environment.facts())
    AppendField(fact.name(), fact.value(), toolchain);
  const uint32_t units = environment.compute_units();
  return KeyLink("/why", key,
                 {{"device", environment.device()},
                  {"units", units == 0 ? "" : absl::StrCat(units)},
                  {"toolchain", toolchain}});
}

absl::StatusOr<v1::Environment> EnvironmentOf(const PageRequest& request) {
  v1::Environment environment;
  environment.set_device(request["device"]);
  ASSIGN_OR_RETURN(const uint64_t units, request.Number("units"));
  environment.set_compute_units(std::min<uint64_t>(units, UINT32_MAX));
  if (request["toolchain"].empty()) return environment;
  ASSIGN_OR_RETURN(const Fields facts, ParseFields(request["toolchain"]));
  for (const auto& [name, value] : facts)
    AddFact(name, value, /*required=*/false, environment);
  return environment;
}

std::string KernelLinkOf(const v1::Key& key) {
  return FormatUrlTarget(
      {"/kernel", {{"producer", key.producer()}, {"kernel", key.kernel()}}});
}

std::string BundleLink(const std::string& name, uint32_t version) {
  return FormatUrlTarget(
      {"/bundle", {{"name", FormatBundleRef(name, version)}}});
}

std::string TraceLink(const std::string& id, uint64_t line, Parameters more) {
  more["id"] = id;
  if (line == 0) return FormatUrlTarget({"/trace", std::move(more)});
  more["line"] = absl::StrCat(line);
  return absl::StrCat(FormatUrlTarget({"/trace", std::move(more)}), "#L", line);
}

v1::EntryFilter EntryFilterOf(const PageRequest& request) {
  v1::EntryFilter filter;
  filter.set_producer(request["producer"]);
  filter.set_kernel(request["kernel"]);
  filter.set_arch(request["arch"]);
  filter.set_device(request["device"]);
  return filter;
}

}  // namespace tunebank
