#include "logs/secrets.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/unit/support.h"

namespace tunebank {
namespace {

std::string Masked(std::string text) {
  SecretMasker().Mask(absl::MakeSpan(text), text.size());
  return text;
}

// Made-up characters, so that no scanner takes this file for a leak.
std::string Filler(size_t size) {
  std::string text;
  while (text.size() < size) text += "Q7w";
  return text.substr(0, size);
}

TEST(Secrets, EachKindIsMaskedAndNothingElse) {
  for (const auto& [line, secret] :
       std::vector<std::pair<std::string, std::string>>{
           {"using ghp_$ now", Filler(36)},
           {"github_pat_$", Filler(60)},
           {"x=glpat-$", Filler(20)},
           {"login(hf_$)", Filler(34)},
           {"sk-proj$", "-" + Filler(40)},
           {"xoxb-$", Filler(30)},
           {"id AKIA$.", "Q7Q7Q7Q7Q7Q7Q7Q7"},
           {"AIza$", Filler(35)},
           {"tb_$", RandomHex(24)},
           {"jwt eyJ$", Filler(20) + "." + Filler(30) + "." + Filler(20)},
           {"redis://default:$@cache:7411/0", "p@ss%20word"},
           {"https://$@example.com/a.git", Filler(40)},
           {"Authorization: Basic $", Filler(16) + "=="},
           {"-H 'authorization: bearer $'", Filler(12)},
           {"AWS_SECRET_ACCESS_KEY=$", Filler(20) + "/+" + Filler(18)},
           {"export DB_PASSWORD='$' && go", "two words"},
           {R"({"password": "$", "user": "me"})", "hunter2"},
           {R"("{\"api_key\": \"$\"}")", Filler(20)},
           {"os.environ['WANDB_API_KEY'] = '$'", RandomHex(20)},
           {"CI_JOB_TOKEN: $", Filler(20)},
           {"docker login --password $ registry", "hunter2"},
           {"MYSQL_PWD=$", "hunter2"},
           {"curl -s -u me:$ example.com", "hunter2"},
           {"/blob?sv=1&sig=$&x=1", Filler(30)},
           {"\033[32mghp_$\033[0m", Filler(36)},
           {"\033[36mpassword\033[m=\033[35m$\033[m", "hunter2"},
           {"DB_PASS: $", "hunter2"},
           {"{'password': b'$'}", "hunter2"},
           {"export 'DB_PASSWORD=$'", "two words"},
           {"password: $", "correct horse battery"},
           {R"("password": "$")", R"(ab\"cd)"},
           {R"("password" => "$")", "hunter2"},
           {"DB_PASSWORD := $", R"(ab\cd)"},
           {"Authorization: Negotiate $", Filler(20)},
           {"('Authorization', 'Basic $')", Filler(20)},
           {"curl -sSu ci:$ x", "hunter2"},
           {"curl --user=ci:$ x", "hunter2"},
           {"https://ci@corp.example:$@example.com", "hunter2"},
           {"x --hf_token $", Filler(20)},
           {"x --client-secret $", "hunter2"},
           {"['x', '--token', '$']", Filler(20)},
           {"docker login -u ci -p $ registry", "hunter2"},
           {"wandb login $", RandomHex(20)},
           {"machine h login me password $", "hunter2"},
           {"aws configure set aws_secret_access_key $", Filler(40)},
           {R"("auth": "$")", Filler(24)},
           {"tbp_$", RandomHex(24)},
           {"NGC_KEY=$", Filler(20)},
           {"AZURE_DEVOPS_PAT: $", Filler(20)},
           {"DEPLOY_TOKEN=$", "Qwx_rTbn-Ka_zzPqmV_e"},
           {"token: $", "/Qw7xRtbn+KaZzPqmVe0"},
           {"PASSWORD=$", "--Qw7xRtbn"},
           {"sshpass -p $ ssh -p 22 host", "hunter2"},
           {"sshpass -p'$' scp a b", "two words"},
           {"mysql -p$ db", "hunter2"},
           {"mysqldump -h db -u root -p$ shop", "hunter2"},
           {"mongosh -u me -p $ db", "hunter2"},
           {"redis-cli -h cache -a $ ping", "hunter2"},
           {"AccountKey=$;Endpoint", Filler(40) + "=="}}) {
    const std::string masked =
        Masked(absl::StrReplaceAll(line, {{"$", secret}}));
    const std::string stars(secret.size(), '*');
    EXPECT_EQ(masked, absl::StrReplaceAll(
                          line, {{"proj$", "****" + stars}, {"$", stars}}));
    EXPECT_EQ(Masked(masked), masked);
  }
}

TEST(Secrets, TheWordsOfMachineLearningAreLeftAlone) {
  for (const char* line : {"token=128,model_dim=7168",
                           "max_tokens: 4096",
                           "eos_token='<|endoftext|>'",
                           "time per token: 1.52587890625e-05",
                           "token = self.tok_embeddings.weight",
                           "token: torch.Tensor",
                           "password=None",
                           "TRITON_DISABLE_PASS=tritongpu-pipeline",
                           "FIRST_PASS=1",
                           "curl -s x && docker run -u 1000:1000",
                           "PASSWORD=$DB_PASSWORD",
                           "PWD=/home/ci",
                           "https://example.com:8080/a@b",
                           "task-0123456789012345678901234567890123456789",
                           "'signature': {'in_ptr0': '*fp32'}",
                           "token = inline_all_primals_12",
                           "token=END_OF_TEXT_MARKER",
                           "token: CancellationToken",
                           "credentials = DefaultAzureCredential()",
                           "token = AutoTokenizer.from_pretrained(name)",
                           "credentials=/Users/CI/k8s/service",
                           "mysql -u root -p shop",
                           "docker run mysql --port 3306 -P 3306",
                           "--password --interactive",
                           "TRITON_CACHE_KEY=0123456789abcdef0123456789abcdef",
                           "hf_hub_download_with_retries_and_a_cache"}) {
    EXPECT_EQ(Masked(line), line);
  }
}

TEST(Secrets, NoRandomTokenIsLeftInClear) {
  const std::string alphanumeric =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  const std::vector<std::string> names = {
      "DEPLOY_TOKEN=", "NGC_KEY=", "api_key: ", "--token ", "PASSWORD="};
  std::mt19937 random(1);
  for (const std::string& alphabet :
       {alphanumeric + "-_", alphanumeric + "+/", alphanumeric}) {
    std::string log;
    std::string expected;
    for (size_t i = 0; i < 100'000; ++i) {
      std::string token(20 + random() % 13, ' ');
      for (char& each : token) each = alphabet[random() % alphabet.size()];
      const std::string& name = names[i % names.size()];
      absl::StrAppend(&log, name, token, "\n");
      absl::StrAppend(&expected, name, std::string(token.size(), '*'), "\n");
    }
    const std::string masked = Masked(log);
    const size_t same =
        std::mismatch(masked.begin(), masked.end(), expected.begin()).first -
        masked.begin();
    EXPECT_EQ(masked.substr(same, 32), "");
  }
}

TEST(Secrets, APrivateKeyIsMaskedOnLinesOrInJson) {
  const std::string begin = absl::StrCat("-----BEGIN RSA ", "PRIVATE KEY-----");
  const std::string end = "-----END RSA PRIVATE KEY-----";
  for (const std::string between : {"\n", "\r\n", "\\n", "\n09:14:02 ", " "}) {
    const auto log = [&](const std::string& full, const std::string& last) {
      return absl::StrCat(begin, between, full, between, full, between, last,
                          between, end, "\n", Filler(64));
    };
    EXPECT_EQ(Masked(log(Filler(64), "Qw==")),
              log(std::string(64, '*'), "****"))
        << between;
  }
  const std::string mention =
      "expected " + begin + " at the top\nof the file\n";
  EXPECT_EQ(Masked(mention), mention);
}

}  // namespace

}  // namespace tunebank
