#include "proto/names.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/limits.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// "MATCH_EXACT" gives "exact".
std::string WordOf(absl::string_view enumerator) {
  return absl::AsciiStrToLower(enumerator.substr(enumerator.find('_') + 1));
}

}  // namespace

absl::Status CheckName(absl::string_view what, absl::string_view name) {
  const auto is_word = [](char c) {
    return absl::ascii_isalnum(c) || c == '_';
  };
  const auto is_allowed = [&](char c) {
    return is_word(c) || c == '.' || c == '-' || c == '+' || c == '/';
  };
  if (name.empty()) return BadInput(what, " is empty");
  if (name.size() > limits::kNameBytes || !is_word(name.front()) ||
      !std::all_of(name.begin(), name.end(), is_allowed)) {
    return BadInput(
        what, " ", Quoted(name), " is not a name; use up to ",
        limits::kNameBytes,
        " letters, digits and _.-+/, and start with a letter or digit");
  }
  return absl::OkStatus();
}

absl::Status CheckTag(absl::string_view tag) {
  RETURN_IF_ERROR(CheckName("tag", tag));
  return absl::ascii_isalpha(tag.front())
             ? absl::OkStatus()
             : BadInput("tag ", Quoted(tag), " must start with a letter");
}

bool IsWrittenBy(absl::string_view recorded, absl::string_view writer) {
  return absl::ConsumePrefix(&recorded, writer) &&
         (recorded.empty() || recorded.front() == ':');
}

absl::Status CheckLabel(absl::string_view name, absl::string_view value) {
  RETURN_IF_ERROR(CheckName("label", name));
  return CheckLine(name, value, limits::kLabelBytes);
}

absl::Status CheckRelativePath(absl::string_view path) {
  RETURN_IF_ERROR(CheckLine("path", path, limits::kLabelBytes));
  for (const absl::string_view step : absl::StrSplit(path, '/')) {
    if (step.empty() || step == "." || step == ".." ||
        absl::StrContains(step, '\\')) {
      return BadInput("path ", Quoted(path),
                      " must be relative, with no '.', '..' or backslash");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::BundleRef> ParseBundleRef(absl::string_view text) {
  const size_t at = text.find('@');
  v1::BundleRef ref;
  ref.set_name(std::string(text.substr(0, at)));
  RETURN_IF_ERROR(CheckName("bundle", ref.name()));
  if (at == absl::string_view::npos) return ref;
  const absl::string_view mark = text.substr(at + 1);
  if (uint32_t version = 0; absl::SimpleAtoi(mark, &version) && version != 0) {
    ref.set_version(version);
  } else if (CheckTag(mark).ok()) {
    ref.set_tag(std::string(mark));
  } else {
    return BadInput(Quoted(text),
                    " has no version; write NAME, NAME@1 or NAME@TAG");
  }
  return ref;
}

std::string FormatBundleRef(absl::string_view name, uint32_t version) {
  return version == 0 ? std::string(name) : absl::StrCat(name, "@", version);
}

std::string NameOf(v1::Match match) { return WordOf(Match_Name(match)); }
std::string NameOf(v1::Change change) { return WordOf(Change_Name(change)); }
std::string NameOf(v1::Role role) { return WordOf(Role_Name(role)); }
std::string NameOf(v1::Mode mode) { return WordOf(Mode_Name(mode)); }
std::string NameOf(v1::Verdict verdict) {
  return WordOf(Verdict_Name(verdict));
}
std::string NameOf(v1::Outcome outcome) {
  return WordOf(Outcome_Name(outcome));
}
std::string NameOf(v1::MissReason reason) {
  return WordOf(MissReason_Name(reason));
}
std::string NameOf(v1::FindingKind kind) {
  return WordOf(FindingKind_Name(kind));
}
std::string NameOf(v1::Severity severity) {
  return WordOf(Severity_Name(severity));
}
std::string NameOf(v1::TraceState state) {
  return WordOf(TraceState_Name(state));
}

}  // namespace tunebank
