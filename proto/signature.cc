#include "proto/signature.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "proto/limits.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

enum class Syntax : uint8_t { kNone, kComma, kOpen, kClose, kEscape };

Syntax SyntaxOf(char c) {
  static constexpr std::array<Syntax, 256> kTable = [] {
    std::array<Syntax, 256> table{};
    table[','] = Syntax::kComma;
    table['('] = table['['] = table['{'] = Syntax::kOpen;
    table[')'] = table[']'] = table['}'] = Syntax::kClose;
    table['\\'] = Syntax::kEscape;
    return table;
  }();
  return kTable[static_cast<uint8_t>(c)];
}

bool HasSyntax(absl::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](char c) { return SyntaxOf(c) != Syntax::kNone; });
}

// The extent of the field at the start of some text.
struct FieldScan {
  size_t size = 0;
  bool balanced = true;
  bool has_escape = false;
};

FieldScan ScanField(absl::string_view text) {
  FieldScan scan;
  int depth = 0;
  for (; scan.size < text.size(); ++scan.size) {
    const Syntax syntax = SyntaxOf(text[scan.size]);
    if (syntax == Syntax::kNone) continue;
    if (syntax == Syntax::kComma && depth == 0) break;
    if (syntax == Syntax::kOpen) ++depth;
    if (syntax == Syntax::kClose && --depth < 0) break;
    if (syntax == Syntax::kEscape) {
      scan.has_escape = true;
      if (scan.size + 1 < text.size()) ++scan.size;
    }
  }
  scan.balanced = depth == 0;
  return scan;
}

// A backslash before anything but syntax is an ordinary character.
std::string Unescape(absl::string_view value) {
  std::string plain;
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '\\' && HasSyntax(value.substr(i + 1, 1))) ++i;
    plain += value[i];
  }
  return plain;
}

void AppendValue(absl::string_view value, std::string& out) {
  const FieldScan scan = ScanField(value);
  if (scan.size == value.size() && scan.balanced && !scan.has_escape) {
    out.append(value.data(), value.size());
    return;
  }
  for (const char c : value) {
    if (SyntaxOf(c) != Syntax::kNone) out += '\\';
    out += c;
  }
}

struct WrittenField {
  absl::string_view name;
  absl::string_view value;  // With its escapes.
  bool has_escape;
};
using WrittenFields = absl::InlinedVector<WrittenField, 24>;

// Fills `fields`, sorted by name.
absl::Status SplitFields(absl::string_view text, WrittenFields& fields) {
  RETURN_IF_ERROR(CheckLine("signature", text, limits::kSignatureBytes));
  if (text.empty()) {
    return BadInput("no signature is given; write the shape like M=128,N=256");
  }
  for (size_t start = 0; start <= text.size();) {
    const FieldScan scan = ScanField(text.substr(start));
    if (!scan.balanced) {
      return BadInput("signature ", Quoted(text),
                      " has an unmatched bracket; put a backslash before it");
    }
    const absl::string_view field = text.substr(start, scan.size);
    const size_t equals = std::min(field.find('='), field.size());
    const absl::string_view name =
        absl::StripAsciiWhitespace(field.substr(0, equals));
    const absl::string_view value = absl::StripAsciiWhitespace(
        field.substr(std::min(equals + 1, field.size())));
    if (name.empty() || value.empty() || HasSyntax(name)) {
      return BadInput("signature field ", Quoted(field),
                      " is not NAME=VALUE; write fields like M=128,N=256");
    }
    fields.push_back({name, value, scan.has_escape});
    start += scan.size + 1;
  }
  std::sort(fields.begin(), fields.end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  const auto* const repeated = std::adjacent_find(
      fields.begin(), fields.end(),
      [](const auto& a, const auto& b) { return a.name == b.name; });
  if (repeated != fields.end()) {
    return BadInput("signature has the field ", Quoted(repeated->name),
                    " twice");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AppendCanonicalSignature(absl::string_view text,
                                      std::string& out) {
  WrittenFields fields;
  RETURN_IF_ERROR(SplitFields(text, fields));
  const size_t start = out.size();
  for (const WrittenField& field : fields) {
    if (out.size() > start) out += ',';
    out.append(field.name.data(), field.name.size());
    out += '=';
    if (field.has_escape) {
      AppendValue(Unescape(field.value), out);
    } else {
      out.append(field.value.data(), field.value.size());
    }
  }
  if (out.size() - start > limits::kSignatureBytes) {
    return BadInput("signature is past the limit of ", limits::kSignatureBytes,
                    " bytes once it is escaped");
  }
  return absl::OkStatus();
}

void AppendField(absl::string_view name, absl::string_view value,
                 std::string& signature) {
  if (!signature.empty()) signature += ',';
  signature.append(name.data(), name.size());
  signature += '=';
  AppendValue(value, signature);
}

absl::StatusOr<Fields> ParseFields(absl::string_view text) {
  WrittenFields written;
  RETURN_IF_ERROR(SplitFields(text, written));
  Fields fields;
  for (const WrittenField& field : written) {
    fields.emplace_back(field.name, Unescape(field.value));
  }
  return fields;
}

}  // namespace tunebank
