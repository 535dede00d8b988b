#include "server/core/entry_filter.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/arch.h"
#include "proto/device.h"
#include "proto/environment.h"
#include "proto/limits.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {

absl::StatusOr<EntryFilter> EntryFilter::Create(const v1::EntryFilter& filter) {
  EntryFilter result;
  if (!filter.producer().empty()) {
    ASSIGN_OR_RETURN(result.producer_, CanonicalProducer(filter.producer()));
  }
  RETURN_IF_ERROR(CheckLine("kernel", filter.kernel(), limits::kKernelBytes));
  result.kernel_ = std::string(absl::StripAsciiWhitespace(filter.kernel()));
  if (!filter.signature().empty()) {
    ASSIGN_OR_RETURN(result.fields_, ParseFields(filter.signature()));
    for (const auto& [name, value] : result.fields_) {
      AppendField(name, value, result.field_texts_.emplace_back());
    }
  }
  if (!filter.arch().empty()) {
    ASSIGN_OR_RETURN(const Target target, ParseTarget(filter.arch()));
    result.arch_ = target.arch;
  }
  result.device_ = CanonicalDeviceName(filter.device());
  // Ignoring these would make the filter wider than it was meant to be.
  if (result.kernel_.empty() && !filter.kernel().empty())
    return BadInput("the kernel's name is blank");
  if (result.device_.empty() && !filter.device().empty() && !filter.exact()) {
    return BadInput(Quoted(filter.device()),
                    " names no one device; select by arch instead");
  }
  const absl::string_view plain_arch = "x86_64";
  const absl::string_view arch =
      filter.arch().empty() ? plain_arch : filter.arch();
  v1::Environment stated;
  ASSIGN_OR_RETURN(const Environment spelled,
                   Environment::Create(stated, arch));
  result.arch_facts_ = spelled.proto();
  *stated.mutable_facts() = filter.facts();
  ASSIGN_OR_RETURN(
      const Environment facts,
      Environment::Create(stated, filter.exact() ? arch : plain_arch));
  result.facts_ = facts.proto();
  result.compute_units_ = filter.compute_units();
  result.exact_ = filter.exact();
  RETURN_IF_ERROR(
      CheckLine("the search text", filter.text(), limits::kKernelBytes));
  result.words_ = absl::StrSplit(absl::AsciiStrToLower(filter.text()),
                                 absl::ByAnyChar(" ,"), absl::SkipEmpty());
  return result;
}

bool EntryFilter::StatesNothing() const {
  return producer_.empty() && kernel_.empty() && fields_.empty() &&
         arch_.empty() && device_.empty() && compute_units_ == 0 &&
         facts_.facts().empty() && words_.empty();
}

std::string EntryFilter::KeyPrefix() const {
  if (producer_.empty()) return "";
  if (kernel_.empty()) return absl::StrCat(producer_, kSeparator);
  return absl::StrCat(producer_, kSeparator, kernel_, kSeparator);
}

std::vector<std::string> EntryFilter::Terms() const {
  std::vector<std::string> terms = words_;
  terms.insert(terms.end(), field_texts_.begin(), field_texts_.end());
  terms.push_back(absl::StrReplaceAll(device_, {{" ", "_"}}));
  for (const std::string* part : {&kernel_, &arch_}) {
    if (!part->empty()) terms.push_back(" " + *part + " ");
  }
  return terms;
}

bool EntryFilter::MayMatch(const KeyParts& key) const {
  return (producer_.empty() || key.producer == producer_) &&
         (kernel_.empty() || key.kernel == kernel_) &&
         (arch_.empty() || key.arch == arch_) && HasFields(key.signature);
}

bool EntryFilter::Matches(const KeyParts& key,
                          const v1::Environment& environment) const {
  if (exact_ && (environment.device() != device_ ||
                 environment.compute_units() != compute_units_ ||
                 environment.facts_size() != facts_.facts_size()))
    return false;
  if (!device_.empty() && environment.device() != device_) return false;
  if (compute_units_ != 0 &&
      Environment::FromCanonical(environment).effective_units() !=
          compute_units_) {
    return false;
  }
  for (const v1::Fact& fact : facts_.facts()) {
    if (FactValue(environment, fact.name()) != fact.value()) return false;
  }
  for (const v1::Fact& fact : arch_facts_.facts()) {
    const absl::string_view value = FactValue(environment, fact.name());
    if (!value.empty() && value != fact.value()) return false;
  }
  if (words_.empty()) return true;
  const std::string text = SearchText(key, environment);
  return std::all_of(
      words_.begin(), words_.end(),
      [&](const std::string& word) { return absl::StrContains(text, word); });
}

absl::Status EntryFilter::ForEachEntry(const EntryTable& entries,
                                       absl::string_view name_space,
                                       Visitor visit) const {
  return entries.Scan(
      name_space, KeyPrefix(), "",
      [&](absl::string_view /*position*/, const KeyParts& key,
          EntryTable::RecordLoader load) -> absl::StatusOr<bool> {
        if (!MayMatch(key)) return true;
        ASSIGN_OR_RETURN(const KeyRecord record, load());
        for (const EntryRecord& entry : record.entries()) {
          if (Matches(key, entry.environment())) visit(key, entry);
        }
        return true;
      },
      Terms());
}

bool EntryFilter::HasFields(absl::string_view signature) const {
  if (fields_.empty()) return true;
  // This test is cheap, and few signatures pass it.
  for (const std::string& text : field_texts_) {
    if (!absl::StrContains(signature, text)) return false;
  }
  const absl::StatusOr<Fields> fields = ParseFields(signature);
  return fields.ok() && (!exact_ || fields->size() == fields_.size()) &&
         std::includes(fields->begin(), fields->end(), fields_.begin(),
                       fields_.end());
}

}  // namespace tunebank
