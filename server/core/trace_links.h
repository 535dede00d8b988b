// What a trace tells about entries: their findings, the lines that name their
// kernels, and the names of stock PyTorch's results. Errors are the engine's.

#ifndef TUNEBANK_SERVER_CORE_TRACE_LINKS_H_
#define TUNEBANK_SERVER_CORE_TRACE_LINKS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/result_set.h"
#include "proto/selector.h"
#include "server/core/aliases.h"
#include "server/core/trace_writer.h"
#include "storage/engine/engine.h"

namespace tunebank {

// Gives a trace's findings to the entry that owns it.
void LinkOwnTrace(absl::string_view name_space, const Selector& owner,
                  const WrittenTrace& trace, Batch& batch);

// Links a bundle's traces to those of its entries whose kernels they name, and
// gives the traces the bundle's archs.
void LinkBundleTraces(absl::string_view name_space, ResultRows sorted_rows,
                      std::vector<WrittenTrace>& traces, Batch& batch);

// Has a trace's commit record the work of NameStockResults, so that no crash
// loses it.
void AddNamingTask(absl::string_view name_space, const WrittenTrace& trace,
                   Batch& batch);

// Gives a kernel and an arch to each unnamed result whose code is in a trace
// with such a task, in one namespace or, for "", in all. After an error, the
// next call goes on.
absl::Status NameStockResults(Engine& engine, Aliases& aliases,
                              absl::string_view name_space);

// The newest traces that name one key's kernel.
class LinkedTraces {
 public:
  // `reader` must outlive the result.
  static absl::StatusOr<LinkedTraces> Read(const Reader& reader,
                                           absl::string_view name_space,
                                           const Key& key);

  // Adds those that are about one of the key's entries, each with its lines.
  absl::Status AddTo(v1::Entry& entry) const;

 private:
  LinkedTraces(const Reader& reader, absl::string_view name_space,
               const Key& key)
      : reader_(reader), name_space_(name_space), key_(key.encoded()) {}

  const Reader& reader_;
  std::string name_space_;
  std::string key_;
  std::vector<KernelLink> links_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_LINKS_H_
