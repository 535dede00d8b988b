// TORCH_TRACE: a JSON record after PyTorch's head, then lines of payload that
// each start with a tab.

#include "absl/strings/match.h"
#include "logs/dialects/dialects.h"
#include "logs/json_fields.h"

namespace tunebank {
namespace {

class TorchTraceDialect : public Dialect {
 public:
  Claim Parse(absl::string_view& text, v1::Event& event) override {
    if (event.source() == "torch") return ParseRecord(text, event);
    in_payload_ = in_payload_ && absl::StartsWith(text, "\t");
    if (!in_payload_) return Claim::kNone;
    event.set_source("torch_trace");
    event.set_type("payload");
    RaiseSeverity(v1::SEVERITY_DEBUG, event);
    return Claim::kHead;
  }

  std::vector<std::string> NotableLines() const override {
    return {R"(\{"compilation_metrics": )"};
  }

 private:
  Claim ParseRecord(absl::string_view text, v1::Event& event) {
    simdjson::dom::object record;
    in_payload_ = false;
    if (!absl::StartsWith(text, "{\"") || !ParseJsonObject(text, record))
      return Claim::kNone;
    const std::string_view type = record.begin().key();
    event.set_source("torch_trace");
    event.set_type(EventText({type.data(), type.size()}));
    AddJsonFields(record,
                  {"/rank", "/frame_id", "/frame_compile_id", "/attempt",
                   "/artifact/name", "/compilation_metrics/co_name",
                   "/compilation_metrics/fail_type"},
                  event);
    in_payload_ = !JsonScalar(record, "/has_payload").empty();
    if (const std::string reason =
            JsonScalar(record, "/compilation_metrics/fail_reason");
        !reason.empty()) {
      AddFinding(v1::FINDING_CRASH, "the compile failed: " + reason, event);
      RaiseSeverity(v1::SEVERITY_ERROR, event);
    }
    return Claim::kAll;
  }

  bool in_payload_ = false;
};

}  // namespace

std::unique_ptr<Dialect> NewTorchTraceDialect() {
  return std::make_unique<TorchTraceDialect>();
}

}  // namespace tunebank
