#ifndef TUNEBANK_SERVER_WEB_LINKS_H_
#define TUNEBANK_SERVER_WEB_LINKS_H_

// How URLs name what is stored, in both directions.

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "server/web/page.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// Stands in a URL for something too long for it.
std::string UrlHash(absl::string_view bytes);

// `path` with a key, and `more`.
std::string KeyLink(const std::string& path, const v1::Key& key,
                    Parameters more = {});
v1::Key KeyOf(const PageRequest& request);

// The value of `env`, which picks one of a key's entries.
std::string EnvironmentTag(const v1::Environment& environment);
std::string EntryLink(const v1::Key& key, const v1::Environment& environment);

// The key's entries, with the one that `env` names in front. NotFound if there
// is none.
absl::StatusOr<v1::GetEntriesResponse> EntriesOf(const PageRequest& request);

std::string WhyLink(const v1::Key& key, const v1::Environment& environment);
absl::StatusOr<v1::Environment> EnvironmentOf(const PageRequest& request);

std::string KernelLinkOf(const v1::Key& key);
std::string BundleLink(const std::string& name, uint32_t version);

// With a line, it opens there.
std::string TraceLink(const std::string& id, uint64_t line = 0,
                      Parameters more = {});

// The filter of `producer`, `kernel`, `arch` and `device`.
v1::EntryFilter EntryFilterOf(const PageRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_LINKS_H_
