#include "server/core/trace_links.h"

#include <openssl/sha.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "storage/act_table.h"
#include "storage/link_table.h"
#include "storage/trace_table.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr size_t kLinksRead = 200;
constexpr int kLinksPerEntry = 20;
constexpr size_t kLinesPerLink = 10;
constexpr size_t kTasksAtOnce = 1000;

// A producer, a kernel and an arch.
using KernelId = std::tuple<std::string, std::string, std::string>;

KernelId KernelOf(const KeyParts& key) {
  return {std::string(key.producer), std::string(key.kernel),
          std::string(key.arch)};
}

void AddLinks(absl::string_view name_space, const TraceRecord& trace,
              std::map<KernelId, KernelLink>& links, Batch& batch) {
  for (auto& [id, link] : links) {
    const auto& [producer, kernel, arch] = id;
    link.set_trace_id(trace.info().id());
    std::sort(link.mutable_entries()->begin(), link.mutable_entries()->end());
    LinkTable(name_space)
        .AddLink({producer, kernel, "", arch}, trace, link, batch);
  }
}

// Collects an entry's first finding of each kind.
class EntryFindings {
 public:
  explicit EntryFindings(absl::string_view arch) : arch_(arch) {}

  void Offer(const v1::Finding& finding, const TraceRecord& trace) {
    const auto& archs = finding.archs();
    if (!archs.empty() &&
        std::find(archs.begin(), archs.end(), arch_) == archs.end())
      return;
    if (const auto [added, is_new] =
            by_kind_.try_emplace(finding.kind(), finding);
        is_new) {
      added->second.set_trace_id(trace.info().id());
    }
  }

  void Store(absl::string_view name_space, absl::string_view key,
             const Environment& environment, Batch& batch) const {
    for (const auto& [kind, finding] : by_kind_) {
      EntryFinding record;
      *record.mutable_environment() = environment.proto();
      *record.mutable_finding() = finding;
      LinkTable(name_space).SetFinding(key, record, batch);
    }
  }

 private:
  std::string arch_;
  std::map<v1::FindingKind, v1::Finding> by_kind_;
};

// The second half of the Redis key of the kernel in this file, if its job had
// no cache_key_tag.
std::string FileHashOf(absl::string_view file) {
  const std::string text = absl::StrCat(file, ":");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         hash.data());
  return absl::BytesToHexString(
      {reinterpret_cast<const char*>(hash.data()), hash.size()});
}

absl::StatusOr<Selector> SelectorOf(const NamingTask::Kernel& kernel,
                                    const v1::Alias& alias) {
  std::string name = kernel.name();
  RE2::Replace(&name, R"(_\d+$)", "");  // Its place in its graph.
  return Selector::Create(
      {.producer = "inductor",
       .kernel = name,
       .signature = absl::StrCat(kernel.size_hints(),
                                 kernel.size_hints().empty() ? "" : ",",
                                 "file=", alias.file_hash().substr(0, 24),
                                 ",tuning=", alias.tuning_hash().substr(0, 24)),
       .arch = kernel.target(),
       .compute_units = kernel.compute_units()});
}

std::string TaskKey(absl::string_view name_space, absl::string_view trace_id) {
  return absl::StrCat(TablePrefix(Table::kNamingTasks, name_space), trace_id);
}

absl::Status RunNamingTask(Engine& engine, Aliases& aliases,
                           const Caller& caller, const std::string& trace_id,
                           const NamingTask& task) {
  std::map<KernelId, KernelLink> links;
  for (const NamingTask::Kernel& kernel : task.kernels()) {
    const absl::StatusOr<std::vector<Selector>> named = aliases.NameByTrace(
        caller, FileHashOf(kernel.file()),
        [&](const v1::Alias& alias) { return SelectorOf(kernel, alias); });
    // The log may give an arch or a name that is none.
    if (absl::IsInvalidArgument(named.status())) continue;
    RETURN_IF_ERROR(named.status());
    for (const Selector& selector : *named) {
      KernelLink& link = links[KernelOf(selector.key().parts())];
      KernelLink::Mention& mention = *link.add_mentions();
      mention.set_line(kernel.line());
      mention.set_entry(
          EntryHash(selector.key().encoded(), selector.environment().id()));
      link.add_entries(mention.entry());
    }
  }
  // An act may be deleting the trace, and another thread running this task.
  const ActTable acts(caller.name_space);
  const std::string key = TaskKey(caller.name_space, trace_id);
  return engine.Transact({acts.guarded()}, [&](const Reader& reader,
                                               Batch& batch) {
    ASSIGN_OR_RETURN(const auto pending, reader.Get(Space::kRecords, key));
    if (!pending.has_value()) return absl::OkStatus();
    batch.Delete(Space::kRecords, key);
    const absl::StatusOr<TraceRecord> trace =
        TraceTable(caller.name_space).Get(reader, trace_id);
    if (absl::IsNotFound(trace.status())) return absl::OkStatus();
    RETURN_IF_ERROR(trace.status());
    // The trace's bundle may have linked it to the same kernel.
    std::map<KernelId, KernelLink> all = links;
    for (auto& [id, link] : all) {
      KernelLink& merged = link;
      RETURN_IF_ERROR(
          LinkTable(caller.name_space)
              .ScanLinks(
                  reader,
                  {std::get<0>(id), std::get<1>(id), "", std::get<2>(id)},
                  [&](absl::string_view position, const KernelLink& earlier) {
                    if (position == PositionOf(*trace))
                      merged.MergeFrom(earlier);
                    return position < PositionOf(*trace);
                  }));
    }
    AddLinks(caller.name_space, *trace, all, batch);
    return absl::OkStatus();
  });
}

// Those that give the entry's own sizes, if there are any; else those that give
// no other's.
std::vector<uint64_t> LinesAbout(const KernelLink& link, uint64_t entry,
                                 const std::vector<uint64_t>& sizes) {
  std::set<uint64_t> exact;
  std::set<uint64_t> general;
  std::set<uint64_t> others;
  for (const KernelLink::Mention& mention : link.mentions()) {
    const bool fits =
        (mention.entry() == 0 || mention.entry() == entry) &&
        std::includes(sizes.begin(), sizes.end(), mention.shape().begin(),
                      mention.shape().end());
    (!fits                     ? others
     : mention.shape().empty() ? general
                               : exact)
        .insert(mention.line());
  }
  std::vector<uint64_t> lines(exact.begin(), exact.end());
  if (lines.empty()) {
    std::set_difference(general.begin(), general.end(), others.begin(),
                        others.end(), std::back_inserter(lines));
  }
  lines.resize(std::min(lines.size(), kLinesPerLink));
  return lines;
}

}  // namespace

void LinkOwnTrace(absl::string_view name_space, const Selector& owner,
                  const WrittenTrace& trace, Batch& batch) {
  EntryFindings findings(owner.key().parts().arch);
  for (const v1::Finding& finding : trace.account.findings)
    findings.Offer(finding, trace.record);
  findings.Store(name_space, owner.key().encoded(), owner.environment(), batch);
}

void LinkBundleTraces(absl::string_view name_space, ResultRows sorted_rows,
                      std::vector<WrittenTrace>& traces, Batch& batch) {
  if (traces.empty()) return;
  std::map<KernelId, std::vector<const ResultRow*>> entries;
  std::set<std::string> archs;
  while (!sorted_rows.empty()) {
    const ResultRow& row = TakeEntry(sorted_rows).front();
    entries[KernelOf(KeyParts::Decode(row.key))].push_back(&row);
  }

  std::vector<std::map<KernelId, KernelLink>> links(traces.size());
  for (const auto& [id, rows] : entries) {
    const auto& [producer, kernel, arch] = id;
    archs.insert(arch);
    EntryFindings findings(arch);
    for (size_t i = 0; i < traces.size(); ++i) {
      const LogAccount& account = traces[i].account;
      const auto named = account.kernels.find(kernel);
      if (named == account.kernels.end()) continue;
      for (const size_t place : named->second.findings)
        findings.Offer(account.findings[place], traces[i].record);
      KernelLink& link = links[i][id];
      for (const Mention& mention : named->second.mentions) {
        KernelLink::Mention& added = *link.add_mentions();
        added.set_line(mention.line);
        added.mutable_shape()->Add(mention.shape.begin(), mention.shape.end());
      }
      for (const ResultRow* row : rows)
        link.add_entries(EntryHash(row->key, row->environment->id()));
    }
    for (const ResultRow* row : rows)
      findings.Store(name_space, row->key, *row->environment, batch);
  }
  for (size_t i = 0; i < traces.size(); ++i) {
    *traces[i].record.mutable_info()->mutable_archs() = {archs.begin(),
                                                         archs.end()};
    AddLinks(name_space, traces[i].record, links[i], batch);
  }
}

void AddNamingTask(absl::string_view name_space, const WrittenTrace& trace,
                   Batch& batch) {
  NamingTask task;
  for (const auto& [file, generated] : trace.account.generated) {
    NamingTask::Kernel& kernel = *task.add_kernels();
    kernel.set_file(file);
    kernel.set_line(generated.line);
    kernel.set_name(generated.name);
    kernel.set_size_hints(generated.size_hints);
    kernel.set_target(generated.target);
    kernel.set_compute_units(generated.compute_units);
  }
  if (!task.kernels().empty())
    batch.Put(Space::kRecords, TaskKey(name_space, trace.record.info().id()),
              task.SerializeAsString());
}

absl::Status NameStockResults(Engine& engine, Aliases& aliases,
                              absl::string_view name_space) {
  const std::string table(1, static_cast<char>(Table::kNamingTasks));
  const std::string prefix =
      name_space.empty() ? table : TaskKey(name_space, "");
  std::map<std::string, NamingTask> tasks;
  RETURN_IF_ERROR(ScanRecords<NamingTask>(
      engine, prefix, "", [&](absl::string_view position, NamingTask& task) {
        tasks[absl::StrCat(prefix, position)] = std::move(task);
        return tasks.size() < kTasksAtOnce;
      }));
  for (const auto& [key, task] : tasks) {
    const size_t end = key.find(kSeparator.front());
    const Caller server = {key.substr(1, end - 1), v1::ROLE_ADMIN};
    RETURN_IF_ERROR(
        RunNamingTask(engine, aliases, server, key.substr(end + 1), task));
  }
  return absl::OkStatus();
}

absl::StatusOr<LinkedTraces> LinkedTraces::Read(const Reader& reader,
                                                absl::string_view name_space,
                                                const Key& key) {
  LinkedTraces linked(reader, name_space, key);
  RETURN_IF_ERROR(
      LinkTable(name_space)
          .ScanLinks(reader, key.parts(),
                     [&](absl::string_view /*position*/, KernelLink& link) {
                       linked.links_.push_back(std::move(link));
                       return linked.links_.size() < kLinksRead;
                     }));
  return linked;
}

absl::Status LinkedTraces::AddTo(v1::Entry& entry) const {
  const uint64_t hash = EntryHash(key_, EnvironmentId(entry.environment()));
  const std::vector<uint64_t> sizes = SizesIn(entry.key().signature());
  int added = 0;
  for (const KernelLink& link : links_) {
    if (!std::binary_search(link.entries().begin(), link.entries().end(), hash))
      continue;
    const std::vector<uint64_t> lines = LinesAbout(link, hash, sizes);
    if (lines.empty()) continue;
    ASSIGN_OR_RETURN(const TraceRecord trace,
                     TraceTable(name_space_).Get(reader_, link.trace_id()));
    v1::TraceInfo& info = *entry.add_traces() = trace.info();
    info.clear_findings();
    info.mutable_kernel_lines()->Add(lines.begin(), lines.end());
    if (++added == kLinksPerEntry) break;
  }
  return absl::OkStatus();
}

}  // namespace tunebank
