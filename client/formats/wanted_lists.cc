#include "client/formats/wanted_lists.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/formats/aiter_schema.h"
#include "client/formats/csv_table.h"
#include "client/formats/registry.h"
#include "proto/json.h"
#include "proto/selector.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// "op,params" lines.
absl::StatusOr<std::string> TunableOpLine(const v1::Wanted& wanted) {
  ASSIGN_OR_RETURN(const Fields fields, ParseFields(wanted.key().signature()));
  if (fields.size() != 1 || fields[0].first != "params")
    return BadInput("a TunableOp signature is the one field 'params'");
  std::string line;
  RETURN_IF_ERROR(
      AppendUnquotedCsvRow({wanted.key().kernel(), fields[0].second}, line));
  return line;
}

// Starts `text` with the header, if it is empty.
absl::StatusOr<std::string> AiterLine(const v1::Wanted& wanted,
                                      std::string& text) {
  const AiterFamily* family = AiterFamily::InFileName(wanted.key().kernel());
  if (family == nullptr || family->name != wanted.key().kernel())
    return BadInput("that is not an AITER op family");
  std::vector<std::string> cells(family->dimensions.begin(),
                                 family->dimensions.end());
  for (const absl::string_view trait : family->traits)
    cells.emplace_back(trait);
  if (text.empty()) RETURN_IF_ERROR(AppendCsvRow(cells, text));
  ASSIGN_OR_RETURN(const Fields fields, ParseFields(wanted.key().signature()));
  std::map<std::string, std::string> values(fields.begin(), fields.end());
  values.erase("_tag");
  for (std::string& cell : cells) {
    auto value = values.extract(cell);
    if (value.empty() && family->Classify(cell).role == AiterRole::kDimension)
      return BadInput("it has no ", cell);
    cell = value.empty() ? "" : value.mapped();
  }
  if (!values.empty())
    return BadInput(Quoted(values.begin()->first), " is not a column of ",
                    family->name);
  std::string line;
  RETURN_IF_ERROR(AppendCsvRow(cells, line));
  return line;
}

std::string AiterListName(const std::string& family) {
  return (absl::StrContains(family, "tuned")
              ? absl::StrReplaceAll(family, {{"tuned", "untuned"}})
              : family + "_untuned") +
         ".csv";
}

}  // namespace

absl::StatusOr<std::vector<v1::Wanted>> ReadWantedList(
    const InputFile& file, const v1::Environment& environment) {
  ASSIGN_OR_RETURN(const Format* format, RecognizeFormat(file));
  const std::vector<std::string> formats = WantedListFormats();
  if (std::count(formats.begin(), formats.end(), format->name) == 0) {
    return file.Refuse(
        absl::StrCat("a list of shapes is in one of the formats ",
                     absl::StrJoin(formats, ", ")));
  }
  std::vector<v1::Wanted> shapes;
  const auto collect = [&](v1::BundlePart& part) {
    for (const v1::ResultGroup& group : part.results().groups()) {
      v1::Environment stated = environment;
      stated.MergeFrom(group.environment());
      for (const v1::ResultGroup::Row& row : group.rows()) {
        ASSIGN_OR_RETURN(const Selector selector,
                         Selector::Create({group.producer(), group.kernel(),
                                           row.signature(), group.arch()},
                                          stated));
        selector.AddTo(shapes.emplace_back());
      }
    }
    return absl::OkStatus();
  };
  RowWriter rows(collect, /*shapes_only=*/true);
  RETURN_IF_ERROR(Import(*format, file, rows));
  return shapes;
}

std::vector<std::string> WantedListFormats() {
  return {"aiter", "jsonl", "tunableop"};
}

absl::StatusOr<std::vector<BundleFile>> WriteWantedLists(
    absl::string_view format, const std::vector<v1::Wanted>& wanted) {
  if (format == kJsonLinesFormat.name) {
    std::string text;
    for (const v1::Wanted& each : wanted) {
      nlohmann::ordered_json object;
      AddToJson(each, object);
      absl::StrAppend(&text, object.dump(), "\n");
    }
    return std::vector<BundleFile>{{.path = "wanted.jsonl", .content = text}};
  }
  std::set<std::string> archs;
  for (const v1::Wanted& each : wanted) {
    if (each.key().producer() == format) archs.insert(each.key().arch());
  }
  std::map<std::string, std::string> texts;
  std::set<std::string> written;  // One shape may be wanted on several devices.
  const bool is_aiter = format == kAiterFormat.name;
  for (const v1::Wanted& each : wanted) {
    const KeyParts key = KeyParts::Of(each.key());
    if (key.producer != format || !written.insert(key.Encoded()).second)
      continue;
    std::string& text =
        texts[absl::StrCat(archs.size() > 1 ? each.key().arch() + "/" : "",
                           is_aiter ? AiterListName(each.key().kernel())
                                    : "tunableop_untuned0.csv")];
    const absl::StatusOr<std::string> line =
        is_aiter ? AiterLine(each, text) : TunableOpLine(each);
    RETURN_IF_ERROR(At(Describe(key), line.status()));
    text += *line;
  }
  std::vector<BundleFile> files;
  files.reserve(texts.size());
  for (auto& [path, text] : texts)
    files.push_back({.path = path, .content = std::move(text)});
  return files;
}

}  // namespace tunebank
