// TritonParse's NDJSON: one object for each compilation, launch or analysis.

#include "absl/strings/match.h"
#include "logs/dialects/dialects.h"
#include "logs/json_fields.h"

namespace tunebank {
namespace {

class TritonParseDialect : public Dialect {
 public:
  Claim Parse(absl::string_view& text, v1::Event& event) override {
    simdjson::dom::object record;
    if (!absl::StartsWith(text, R"({"event_type":)") ||
        !ParseJsonObject(text, record))
      return Claim::kNone;
    event.set_source("tritonparse");
    event.set_type(JsonScalar(record, "/event_type"));
    RaiseSeverity(v1::SEVERITY_INFO, event);
    const bool compiles = event.type() == "compilation";
    event.set_kernel(
        JsonScalar(record, compiles ? "/payload/metadata/name" : "/name"));
    AddJsonFields(record, {"/pid", "/hash", "/total_launches"}, event);
    simdjson::dom::object metadata;
    if (record
            .at_pointer(compiles ? "/payload/metadata"
                                 : "/compilation_metadata")
            .get(metadata) == simdjson::SUCCESS) {
      AddJsonFields(metadata,
                    {"/arch", "/hash", "/num_warps", "/num_stages", "/shared",
                     "/triton_version"},
                    event);
    }
    return Claim::kAll;
  }

  std::vector<std::string> NotableLines() const override {
    return {R"(\{"event_type":)"};
  }
};

}  // namespace

std::unique_ptr<Dialect> NewTritonParseDialect() {
  return std::make_unique<TritonParseDialect>();
}

}  // namespace tunebank
