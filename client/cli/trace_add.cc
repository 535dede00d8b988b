// The `trace add` command.

#include <string>

#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct TraceAddFlags : CommonFlags {
  Selector::Spec selector;
  std::string file;
  std::string name;
  bool keep_secrets = false;
};

CommandResult RunTraceAdd(const TraceAddFlags& flags) {
  ASSIGN_OR_RETURN(v1::AddTraceRequest::Header header,
                   TraceHeaderFor(flags.selector));
  header.set_name(Printable(flags.name));
  header.set_keep_secrets(flags.keep_secrets);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::TraceInfo trace,
                   UploadTrace(*connection, header, flags.file));
  if (flags.json) {
    PrintJson(ToJson(trace));
  } else {
    PrintText(trace.id());
    if (trace.masked_secrets() != 0)
      PrintNote("masked " + FormatCount(trace.masked_secrets(), "secret"));
  }
  return Exit::kDone;
}

}  // namespace

void DeclareTraceAdd(Command& trace) {
  auto [add, flags] = trace.AddCommand(
      "add", "Store a log, for an entry or by itself, and print its id",
      RunTraceAdd,
      "  tunebank trace add tune.log --kernel gemm --signature M=128,N=256 "
      "--arch sm90\n"
      "  dmesg | tunebank trace add - --name dmesg --arch gfx1250");
  add.Add("FILE", &flags.file, "The log, or - for standard input").Required();
  add.Add("--name", &flags.name, "In place of the file's name");
  AddKeepSecretsFlag(add, flags.keep_secrets);
  AddSelectorFlags(add, flags.selector, KeyIs::kOptional);
}

}  // namespace tunebank
