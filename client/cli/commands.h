// Each of these declares the commands of one file.

#ifndef TUNEBANK_CLIENT_CLI_COMMANDS_H_
#define TUNEBANK_CLIENT_CLI_COMMANDS_H_

#include "client/cli/command.h"

namespace tunebank {

void DeclarePutAndGet(Command& root);
void DeclarePush(Command& root);
void DeclarePull(Command& root);
void DeclareLs(Command& root);
void DeclareShow(Command& root);
void DeclareWhyAndSuggest(Command& root);
void DeclareWanted(Command& root);
void DeclareDiff(Command& root);
void DeclareActs(Command& root);
void DeclareRun(Command& root);
void DeclareDebug(Command& root);
void DeclareAdmin(Command& root);
void DeclareServerInfo(Command& root);

void DeclareTraceAdd(Command& trace);
void DeclareTraceLsAndShow(Command& trace);
void DeclareTraceCat(Command& trace);
void DeclareTraceGrepAndDiff(Command& trace);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_COMMANDS_H_
