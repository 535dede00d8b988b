// The commands for what was never tuned: why and suggest.

#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "proto/describe.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct WhyFlags : CommonFlags {
  Selector::Spec selector;
  bool fallback = false;
};

std::string DescribeEntry(const v1::Entry& entry) {
  const std::string environment = Describe(entry.environment());
  return absl::StrCat(Describe(KeyParts::Of(entry.key())),
                      environment.empty() ? "" : " [" + environment + "]");
}

void PrintHit(const v1::Explanation& why) {
  const v1::Answer& answer = why.answer();
  const v1::Submission& winner = why.entry().winner();
  Table facts;
  facts.AddRow({"Hit", NameOf(answer.match())});
  facts.AddRow({"Entry", DescribeEntry(why.entry())});
  if (!answer.differences().empty())
    facts.AddRow({"Differs", absl::StrJoin(answer.differences(), "; ")});
  if (!answer.unchecked().empty())
    facts.AddRow({"Not checked", absl::StrJoin(answer.unchecked(), ", ")});
  facts.AddRow({"Winner", answer.config()});
  facts.AddRow({"Time", DescribeResult(winner.measurement())});
  facts.AddRow(
      {"From",
       absl::StrCat(DescribeSource(winner), ", by ", winner.origin().writer(),
                    " at ", FormatDate(winner.origin().unix_seconds()))});
  facts.Print();
  PrintText("\nWhy it wins");
  for (const std::string& reason : why.reasons()) PrintText("  " + reason);
  if (why.candidates_size() < 2) return;
  PrintText("\nAll that was tried");
  Table candidates({"RESULT", "CONFIG"}, 2);
  for (const v1::Candidate& candidate : why.candidates())
    candidates.AddRow({DescribeResult(candidate), candidate.config()});
  candidates.Print();
}

void PrintMiss(const v1::Explanation& why) {
  const v1::Answer& answer = why.answer();
  PrintText(absl::StrCat("Miss (", NameOf(answer.reason()), "): ",
                         answer.differences().empty()
                             ? "this key has no result"
                             : absl::StrJoin(answer.differences(), "; ")));
  PrintText(why.closest().empty() ? "\nNothing is stored for this kernel, or "
                                    "for one with a similar name."
                                  : "\nThe closest entries");
  for (const v1::Neighbour& neighbour : why.closest()) {
    PrintText("  " + DescribeEntry(neighbour.entry()));
    for (const std::string& difference : neighbour.differences())
      PrintText("    " + difference);
  }
}

CommandResult RunWhy(const WhyFlags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  v1::ExplainRequest request;
  selector.AddTo(request);
  request.set_allow_fallback(flags.fallback);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Explanation why, connection->Call(request));
  if (flags.json) {
    PrintJson(ToJson(why));
  } else {
    IsHit(why.answer()) ? PrintHit(why) : PrintMiss(why);
  }
  return IsHit(why.answer()) ? Exit::kDone : Exit::kMiss;
}

struct SuggestFlags : CommonFlags {
  Selector::Spec selector;
  uint32_t limit = 0;
};

CommandResult RunSuggest(const SuggestFlags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  v1::SuggestRequest request;
  selector.AddTo(request);
  request.set_limit(flags.limit);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Suggestions found, connection->Call(request));
  if (flags.json) {
    PrintJson(ToJsonArray(found.suggestions()));
  } else {
    int rank = 0;
    for (const v1::Suggestion& each : found.suggestions()) {
      PrintText(absl::StrCat(++rank, ". ", Printable(each.config())));
      PrintText(absl::StrFormat(
          "   %.0f%% of the vote; wins %s, at distance %.3g",
          100 * each.share(), DescribeEntry(each.source().entry()),
          each.source().distance()));
    }
    PrintNote(rank == 0 ? "no winner of this producer and kernel can be "
                          "offered here; `why` lists similar ones"
                        : "these are guesses, so benchmark them");
  }
  return found.suggestions().empty() ? Exit::kMiss : Exit::kDone;
}

}  // namespace

void DeclareWhyAndSuggest(Command& root) {
  auto [why, query] = root.AddCommand(
      "why", "Explain a hit or a miss; exit 1 on a miss", RunWhy,
      "  tunebank why --kernel gemm --signature M=128,N=256 --arch sm90 "
      "--device 'NVIDIA H20'");
  why.Add("--fallback", &query.fallback,
          "As a lookup that accepts another toolchain or a sibling device");
  AddSelectorFlags(why, query.selector);

  auto [suggest, target] = root.AddCommand(
      "suggest", "List configs to try first for what was never tuned",
      RunSuggest,
      "  tunebank suggest --producer vllm --kernel fused_moe --signature "
      "E=8,N=4000,M=64 --arch gfx1250");
  suggest.Add("--limit", &target.limit,
              "How many: 8 unless given, and 100 at most");
  AddSelectorFlags(suggest, target.selector);
}

}  // namespace tunebank
