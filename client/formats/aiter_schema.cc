#include "client/formats/aiter_schema.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"

namespace tunebank {
namespace {

using Names = std::vector<absl::string_view>;

constexpr absl::string_view kConfigColumns[] = {
    "kernelId", "splitK",  "kernelName", "kernelName1", "kernelName2",
    "BV",       "libtype", "solidx",     "block_m",     "ksplit"};

const std::vector<AiterFamily>& AiterFamilies() {
  static const auto* const kFamilies = [] {
    const Names gemm = {"M", "N", "K"};
    const Names batched = {"B", "M", "N", "K"};
    const Names moe = {"token", "model_dim", "inter_dim", "expert", "topk"};
    const Names moe_traits = {"act_type",       "dtype",  "q_dtype_a",
                              "q_dtype_w",      "q_type", "use_g1u1",
                              "doweight_stage1"};
    Names shared_moe_traits = moe_traits;
    shared_moe_traits.insert(
        shared_moe_traits.end(),
        {"shared_expert_id", "hidden_pad", "intermediate_pad", "gate_mode"});
    return new std::vector<AiterFamily>{
        {"a4w4_blockscale_tuned_gemm", gemm},
        {"a8w8_blockscale_tuned_gemm", gemm},
        {"a8w8_blockscale_bpreshuffle_tuned_gemm", gemm},
        {"a8w8_tuned_gemm", gemm, {"q_dtype_w"}},
        {"a8w8_bpreshuffle_tuned_gemm", gemm, {"q_dtype_w"}},
        {"a8w8_tuned_batched_gemm", batched},
        {"bf16_tuned_batched_gemm", batched},
        {"batched_gemm_a8w8_blockscale_mxscale_tuned", {"b", "m", "n", "k"}},
        {"bf16_tuned_gemm",
         gemm,
         {"bias", "dtype", "outdtype", "scaleAB", "bpreshuffle"}},
        {"asm_a8w8_gemm", gemm, {"bias", "outdtype"}},
        {"tuned_fmoe", moe, moe_traits},
        {"tuned_grouped_fmoe", moe, moe_traits},
        {"tuned_fhmoe", moe, shared_moe_traits},
        {"chunk_gdn_h_opt_tuned",
         {"H", "Hg", "V", "total_chunks", "max_seq_chunks"},
         {"is_varlen", "use_h0", "store_fs", "snapshot_bf16", "state_bf16"},
         {"dtype", "K", "BT", "T_flat", "N"}},
    };
  }();
  return *kFamilies;
}

}  // namespace

bool SameHeading(absl::string_view a, absl::string_view b) {
  const auto letters = [](absl::string_view heading) {
    return absl::StrReplaceAll(heading, {{" ", ""}, {"_", ""}, {"-", ""}});
  };
  return absl::EqualsIgnoreCase(letters(a), letters(b));
}

const AiterFamily* AiterFamily::InFileName(absl::string_view name) {
  for (const AiterFamily& family : AiterFamilies()) {
    if (absl::StrContains(name, family.name)) return &family;
  }
  return nullptr;
}

AiterFamily AiterFamily::Unlisted(absl::string_view name,
                                  const std::vector<std::string>& header) {
  AiterFamily family = {.name = name};
  for (const std::string& heading : header) {
    const AiterRole role = family.Classify(heading).role;
    if (role == AiterRole::kTime || role == AiterRole::kNote ||
        std::any_of(
            std::begin(kConfigColumns), std::end(kConfigColumns),
            [&](absl::string_view each) { return SameHeading(each, heading); }))
      break;
    if (role == AiterRole::kConfig && !heading.empty())
      family.traits.emplace_back(heading);
  }
  return family;
}

AiterColumn AiterFamily::Classify(absl::string_view heading) const {
  const std::pair<AiterRole, Names> known[] = {
      {AiterRole::kArch, {"gfx"}},
      {AiterRole::kUnits, {"cu_num"}},
      {AiterRole::kDimension, dimensions},
      {AiterRole::kTrait, traits},
      {AiterRole::kTag, {"_tag"}},
      {AiterRole::kTime, {"us"}},
      {AiterRole::kNote, notes},
      {AiterRole::kNote,
       {"us1", "us2", "err1", "err2", "errRatio", "tflops", "bw"}},
      {AiterRole::kConfig,
       {std::begin(kConfigColumns), std::end(kConfigColumns)}},
  };
  for (const auto& [role, names] : known) {
    for (const absl::string_view each : names) {
      if (SameHeading(each, heading)) return {std::string(each), role};
    }
  }
  if (!is_listed()) return {std::string(heading), AiterRole::kConfig};
  return {absl::StrReplaceAll(absl::AsciiStrToLower(heading), {{" ", "_"}}),
          AiterRole::kConfig};
}

}  // namespace tunebank
