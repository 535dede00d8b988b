#include "proto/entry_filter.h"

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
#include "proto/match.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

// With underscores, so that a device is found as a file name spells it too.
std::string SearchText(const KeyParts& key,
                       const v1::Environment& environment) {
  std::string text =
      absl::StrCat(Describe(key), " ",
                   absl::StrReplaceAll(environment.device(), {{" ", "_"}}));
  absl::AsciiStrToLower(&text);
  return text;
}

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
  // Ignoring these would make the filter wider than it was meant to be.
  if (result.kernel_.empty() && !filter.kernel().empty())
    return BadInput("the kernel's name is blank");
  if (CanonicalDeviceName(filter.device()).empty() &&
      !filter.device().empty() && !filter.exact()) {
    return BadInput(Quoted(filter.device()),
                    " names no one device; select by arch instead");
  }
  v1::Environment stated;
  stated.set_device(filter.device());
  stated.set_compute_units(filter.compute_units());
  *stated.mutable_facts() = filter.facts();
  const absl::string_view plain_arch = "x86_64";
  ASSIGN_OR_RETURN(const Environment named,
                   Environment::Create(stated, plain_arch));
  for (const v1::Fact& fact : named.proto().facts())
    result.named_facts_.push_back(fact.name());
  ASSIGN_OR_RETURN(
      result.wanted_,
      Environment::Create(stated,
                          filter.arch().empty() ? plain_arch : filter.arch()));
  result.arch_of_device_ =
      std::string(FindDevice(filter.device()).value_or(DeviceInfo()).arch);
  result.exact_ = filter.exact();
  result.include_unstated_ = filter.include_unstated();
  RETURN_IF_ERROR(
      CheckLine("the search text", filter.text(), limits::kKernelBytes));
  result.words_ = absl::StrSplit(absl::AsciiStrToLower(filter.text()),
                                 absl::ByAnyChar(" ,"), absl::SkipEmpty());
  return result;
}

bool EntryFilter::StatesNothing() const {
  return producer_.empty() && kernel_.empty() && fields_.empty() &&
         arch_.empty() && wanted_.id().empty() && words_.empty();
}

std::string EntryFilter::KeyPrefix() const {
  if (producer_.empty()) return "";
  return kernel_.empty() ? producer_ + '\0' : producer_ + '\0' + kernel_ + '\0';
}

std::vector<std::string> EntryFilter::Terms() const {
  std::vector<std::string> terms = words_;
  terms.insert(terms.end(), field_texts_.begin(), field_texts_.end());
  // Otherwise an entry may fit by its units, or by stating no hardware.
  if (exact_ || (wanted_.effective_units() == 0 && !include_unstated_))
    terms.push_back(
        absl::StrReplaceAll(wanted_.proto().device(), {{" ", "_"}}));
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
  if (!FitsEnvironment(key, environment)) return false;
  if (words_.empty()) return true;
  const std::string text = SearchText(key, environment);
  return std::all_of(
      words_.begin(), words_.end(),
      [&](const std::string& word) { return absl::StrContains(text, word); });
}

bool EntryFilter::StatesHardware() const {
  return !wanted_.proto().device().empty() || wanted_.effective_units() != 0;
}

bool EntryFilter::FitsEnvironment(const KeyParts& key,
                                  const v1::Environment& stored) const {
  if (exact_) return EnvironmentId(stored) == wanted_.id();
  if (wanted_.id().empty()) return true;
  // A lookup always states its arch, and two archs may have the same units.
  if (stored.device().empty() && arch_.empty() && !arch_of_device_.empty() &&
      key.arch != arch_of_device_)
    return false;
  const auto is_unstated = [&](const std::string& name) {
    return FactValue(stored, name).empty();
  };
  if (!include_unstated_ &&
      ((StatesHardware() && stored.device().empty() &&
        stored.compute_units() == 0) ||
       std::any_of(named_facts_.begin(), named_facts_.end(), is_unstated)))
    return false;
  return Agree(Environment::FromCanonical(stored), wanted_);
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
