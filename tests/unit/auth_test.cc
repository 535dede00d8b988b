#include "server/core/auth.h"

#include "tests/unit/support.h"

namespace tunebank {
namespace {

constexpr auto kUnauthenticated = absl::StatusCode::kUnauthenticated;

TEST(GatekeeperTest, AdmitsOnlyTheToken) {
  const Gatekeeper gatekeeper({"secret"});
  EXPECT_EQ(gatekeeper.Admit("Bearer secret", "")->name_space, "default");
  EXPECT_EQ(gatekeeper.Admit("bearer secret", "team")->name_space, "team");
  for (const char* header :
       {"", "secret", "Bearer ", "Bearer secre", "Bearer secrets"}) {
    EXPECT_TRUE(Fails(gatekeeper.Admit(header, ""), kUnauthenticated, "token"))
        << header;
  }
  EXPECT_TRUE(
      IsBadInput(gatekeeper.Admit("Bearer secret", "a b"), "namespace"));
}

TEST(GatekeeperTest, APassIsGoodForOneKindOneServerAndAWhile) {
  using Pass = Gatekeeper::Pass;
  const Gatekeeper gatekeeper({"secret"});
  const absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  const std::string pass = gatekeeper.IssuePass(
      Pass::kLink, gatekeeper.AdmitToken("secret", "team").value(), now);
  EXPECT_EQ(gatekeeper.AdmitPass(Pass::kLink, pass, now + absl::Minutes(9))
                ->name_space,
            "team");
  EXPECT_TRUE(
      Fails(gatekeeper.AdmitPass(Pass::kLink, pass, now + absl::Minutes(10)),
            kUnauthenticated, "expired"));
  EXPECT_FALSE(gatekeeper.AdmitPass(Pass::kSession, pass, now).ok());
  EXPECT_FALSE(Gatekeeper({"other"}).AdmitPass(Pass::kLink, pass, now).ok());
  EXPECT_FALSE(gatekeeper.Admit("Bearer " + pass, "").ok());
  for (size_t i = 0; i < pass.size(); ++i) {
    std::string altered = pass;
    altered[i] = pass[i] == '9' ? '8' : '9';
    EXPECT_FALSE(gatekeeper.AdmitPass(Pass::kLink, altered, now).ok())
        << altered;
  }
}

}  // namespace
}  // namespace tunebank
