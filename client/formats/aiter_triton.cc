// The JSON files of AITER's Triton kernels, in both their layouts:
//   gemm/gluon/gfx1250-GEMM-A16W16-N=128-K=2880.json
//   gfx1250/gluon/gemm/gemm_a16w16/GEMM-A16W16-N=128-K=2880.json
// A file's keys are ranges of M that mean something only together, so the whole
// file is one config.

#include <re2/re2.h>

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_file.h"
#include "client/formats/json_text.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// What a file's path says.
struct TritonConfigPath {
  explicit TritonConfigPath(const std::filesystem::path& path) {
    static const LazyRE2 kInArchFolder = {
        R"((?:^|/)((gfx\w+)/(triton|gluon)/.*))"};
    static const LazyRE2 kArch = {R"((?i)gfx[0-9a-f]+)"};
    std::vector<std::string> words = absl::StrSplit(path.stem().string(), '-');
    std::string backend =
        path.parent_path().filename() == "gluon" ? "gluon" : "triton";
    if (RE2::FullMatch(words.front(), *kArch)) {
      arch = words.front();
      words.erase(words.begin());
      telling_part = absl::StrCat(backend == "gluon" ? "gluon/" : "",
                                  path.filename().string());
    } else if (!RE2::PartialMatch(path.string(), *kInArchFolder, &telling_part,
                                  &arch, &backend)) {
      telling_part = path.filename();
    }
    AppendField("backend", backend, signature);
    std::erase_if(words, [this](const std::string& word) {
      const size_t equals = word.find('=');
      if (equals != std::string::npos)
        AppendField(word.substr(0, equals), word.substr(equals + 1), signature);
      return equals != std::string::npos;
    });
    kernel = absl::StrJoin(words, "-");
    if (kernel == "DEFAULT") kernel = path.parent_path().filename();
  }

  std::string arch;  // Empty if it says none.
  std::string kernel;
  std::string signature;
  std::string telling_part;  // The end of the path, which says all this.
};

bool RecognizesAiterTriton(const InputFile& file) {
  return !TritonConfigPath(file.path).arch.empty() ||
         absl::StrContains(file.text, "\"M_LEQ_");
}

absl::Status ReadAiterTriton(const InputFile& file, RowWriter& rows) {
  const TritonConfigPath path(file.path);
  if (path.arch.empty() && file.default_arch.empty())
    return file.Refuse(
        "no arch: its name and its folders have no gfx; pass --arch");
  ASSIGN_OR_RETURN(const nlohmann::ordered_json config, ParseJsonFile(file));
  RETURN_IF_ERROR(At(
      file.label,
      rows.StartGroup(kAiterTritonFormat.name, path.kernel,
                      path.arch.empty() ? file.default_arch : path.arch, {})));
  v1::Measurement measurement;
  measurement.set_config(config.dump());
  measurement.set_notes(path.telling_part);
  measurement.set_line(1);
  return At(file.label, rows.Add(path.signature, measurement));
}

// One that reads back as the row's key: as it was pushed, if that does.
absl::StatusOr<std::string> ConfigPathOf(const ResultRow& row) {
  const KeyParts key = KeyParts::Decode(row.key);
  std::string made =
      absl::StrCat(SignatureField(row, "backend") == "gluon" ? "gluon/" : "",
                   key.arch, "-", key.kernel);
  for (const char* field : {"B", "N", "N4", "N8", "N16", "K", "C"}) {
    if (const std::string value = SignatureField(row, field); !value.empty())
      absl::StrAppend(&made, "-", field, "=", value);
  }
  for (const std::string& path :
       {*row.file, row.measurement->notes(), made + ".json"}) {
    const TritonConfigPath read(path);
    const absl::StatusOr<Key> read_key =
        Key::Create({key.producer, read.kernel, read.signature, read.arch});
    if (absl::EndsWith(path, ".json") && read_key.ok() &&
        read_key->encoded() == row.key)
      return path;
  }
  return BadInput("no file name of AITER's stands for this key");
}

absl::StatusOr<std::vector<BundleFile>> WriteAiterTriton(
    const BundleContent& bundle) {
  std::vector<BundleFile> files;
  ASSIGN_OR_RETURN(const auto winners,
                   WinnersBySlot(bundle, kAiterTritonFormat, Slots::kAll,
                                 [](const ResultRow& each) {
                                   return std::string(each.key);
                                 }));
  for (const ResultRow* row : winners) {
    const absl::StatusOr<std::string> path = ConfigPathOf(*row);
    const std::string& config = row->measurement->config();
    for (const absl::Status& status :
         {path.status(), CheckNothingRequired(*row),
          KeysOfJsonObject(config).status()})
      RETURN_IF_ERROR(AtRow(*row, status));
    files.push_back(
        {.path = *path,
         .content = nlohmann::ordered_json::parse(config).dump(2) + "\n"});
  }
  return files;
}

}  // namespace

const Format kAiterTritonFormat = {"aiter-triton", ".json",
                                   RecognizesAiterTriton, ReadAiterTriton,
                                   WriteAiterTriton};

}  // namespace tunebank
