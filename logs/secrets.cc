#include "logs/secrets.h"

#include <algorithm>
#include <array>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "logs/dialect.h"
#include "logs/scanner.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kPrivateKeyBytes = 16 << 10;
// Shorter runs of Base64 are taken for words, unless they end a key.
constexpr size_t kKeyLineBytes = 24;

enum class Test {
  kNone,
  kNotAWord,     // Not "None", "$NAME" or a call in source code.
  kLooksRandom,  // "token" is a common word in these logs.
  kOpensKey,     // The secret is what follows.
};

struct SecretKind {
  // A Scanner expression that the line matches. It must be cheap.
  const char* cue;
  // The secret is whichever group matched, if one did.
  const char* pattern;
  Test test = Test::kNone;
};

// What stands between a name and its value in shells, flags, YAML, JSON and
// Python; and a value that is quoted, or else ends at a space.
#define TUNEBANK_ASSIGNED R"(\\?["']?(?:\] ?=|[ \t]*(?:=>|:=|[:=]))[ \t]*)"
#define TUNEBANK_NEXT_WORD R"((?: +|["'], *))"
#define TUNEBANK_VALUE \
  R"re((?:[bu$]?"((?:[^"\\\r]|\\.)+)|\\"([^"\\\r]+)|[bu$]?'((?:[^'\\\r]|\\[^"])+)|((?:[^\s"'\\]|\\[^\s"'nr])+)))re"
#define TUNEBANK_PASSWORD                                                \
  R"((?i:passw(?:or)?d|passphrase|secret(?:[_-]?(?:access[_-]?)?key)?|)" \
  R"((?:db|mysql|pg|redis|smtp|admin|user|root|auth|registry|docker)_(?:pwd|pass)))"
#define TUNEBANK_TOKEN \
  R"((?i:token|api[_-]?key|(?:access|account|private|auth)[_-]?key|credentials?|_pwd|_pass))"

constexpr char kPasswordCue[] = R"((?i)passw|passphrase|secret|_pwd|_pass\b)";

constexpr std::array<SecretKind, 16> kSecretKinds = {{
    {"gh[pousr]_|github_pat_|gl(?:pat|rt|cbt|dt)-|hf_|xox[abeprs]-|npm_|pypi-|"
     "nvapi-|dckr_pat_|tb[rp]?_",
     R"((?:gh[pousr]|hf|npm|tb[rp]?)_([A-Za-z0-9]{30,})|)"
     R"((?:github_pat_|gl(?:pat|rt|cbt|dt)-|xox[abeprs]-|nvapi-|dckr_pat_)([\w.-]{20,})|pypi-(Ag[\w-]{40,}))"},
    {"sk-", R"(\bsk-((?:ant|proj|svcacct|or)-[\w-]{20,}|[A-Za-z0-9]{32,}))"},
    {R"(A[KS]IA|AIza|ya29\.)",
     R"(A[KS]IA([A-Z0-9]{16})\b|AIza([\w-]{35})|ya29\.([\w.-]{20,}))"},
    {"eyJ", R"(eyJ([\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}))"},
    // A name or a password may hold an "@", so the host follows the last.
    {"://", R"(://[^\s:/"']*:([^\s/"']+)@|://([\w-]{32,})@)"},
    {R"(hooks\.slack\.com)", R"(hooks\.slack\.com/services/([\w/]+))"},
    {R"((?i)bearer |authorization|"auth")",
     R"((?i:authorization|"auth)(?:)" TUNEBANK_ASSIGNED
     R"(|["'], *)\\?(?:b?["'])?(?:[A-Za-z]{3,9} +)?([\w.~+/=*-]{8,})|Bearer ([\w.~+/=-]{20,}))"},
    {kPasswordCue, TUNEBANK_PASSWORD TUNEBANK_ASSIGNED TUNEBANK_VALUE,
     Test::kNotAWord},
    // Values with spaces: YAML's, and those that `set -x` prints.
    {kPasswordCue, TUNEBANK_PASSWORD
     R"(: +([^\s"'\\,|=]+(?: [^\s"'\\,|=]+)+)\r?$|'\w*)" TUNEBANK_PASSWORD
     R"(=([^'\r]+)')"},
    {kPasswordCue,
     R"((?:--[\w-]*|login \S+ |set \w*))" TUNEBANK_PASSWORD TUNEBANK_NEXT_WORD
         TUNEBANK_VALUE,
     Test::kNotAWord},
    {R"((?i)token|api[_-]?key|(?:access|account|private|auth)[_-]?key|credential|_pwd|_pass\b|wandb login)",
     "(?:" TUNEBANK_TOKEN TUNEBANK_ASSIGNED
     R"(|--[\w-]*)" TUNEBANK_TOKEN TUNEBANK_NEXT_WORD
     R"(|wandb login (?:--\w+ )*)\\?(?:b?["'])?([\w.~+/=%-]{12,}))",
     Test::kLooksRandom},
    // Only variables, and not those that name a cache's key or a public one.
    {"_KEY|_PAT",
     R"((?:CACHE|HASH|PUBLIC|PUB)_KEY|[A-Z0-9]_(?:KEY|PAT))" TUNEBANK_ASSIGNED
     R"(\\?["']?([\w.~+/=%-]{12,}))",
     Test::kLooksRandom},
    {"[?&]sig=|Signature=",
     R"([?&](?:sig|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=-]{16,}))"},
    {"curl | login ",
     R"(curl (?:[^&|;]* )?(?:-[a-zA-Z]*u *|--user[ =]+)["']?[^\s:]+:([^\s"'\\]+)|)"
     R"((?:docker|podman|registry) login (?:[^&|;]* )?-p *["']?([^\s"'\\]+))",
     Test::kNotAWord},
    // Programs that take a password after a one-letter flag.
    {"sshpass |mysql|mariadb|mongo|redis-cli |valkey-cli ",
     R"((?:sshpass (?:-v )?-p *|(?:mysql|mariadb)[\w-]* (?:-[^&|;]* )?-p|)"
     R"(mongo(?:sh|dump|restore)? (?:[^&|;]*? )??-p +|)"
     R"((?:redis|valkey)-cli (?:[^&|;]*? )??(?:-a|--pass) +))" TUNEBANK_VALUE,
     Test::kNotAWord},
    {"PRIVATE KEY", "-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?(-----)",
     Test::kOpensKey},
}};

#undef TUNEBANK_ASSIGNED
#undef TUNEBANK_NEXT_WORD
#undef TUNEBANK_VALUE
#undef TUNEBANK_PASSWORD
#undef TUNEBANK_TOKEN

struct SecretPatterns {
  SecretPatterns() : scanner(Cues(), Scanner::Syntax::kRegex) {
    for (const SecretKind& kind : kSecretKinds)
      patterns.emplace_back(kind.pattern, kAnyBytes);
  }

  static std::vector<std::string> Cues() {
    std::vector<std::string> cues;
    cues.reserve(kSecretKinds.size());
    for (const SecretKind& kind : kSecretKinds) cues.emplace_back(kind.cue);
    return cues;
  }

  Scanner scanner;
  std::deque<RE2> patterns;
};

// Whether `value` is made of words, as names in source code and paths are. Of
// random values of 20 characters, about one in ten million is.
bool IsMadeOfWords(absl::string_view value) {
  static const RE2 kWords(
      R"([_-]*(?:(?:[a-z]+\d{0,2}|\d+)(?:[_-]+|$))+|_*(?:[A-Z]+\d{0,2}(?:_+|$))+|)"
      R"((?:[A-Z][a-z]+)*(?:Token|Credential|Key)s?(?:[A-Z][a-z]+)*)",
      kAnyBytes);
  return RE2::FullMatch(ToRe2(value), kWords);
}

bool LooksRandom(absl::string_view value) {
  static const RE2 kPath(R"(/.*[._~-].*|(?:/(?:[A-Z]?[a-z0-9]*|[A-Z]+))+)",
                         kAnyBytes);
  if (value.find_first_not_of("0123456789.e+-") == absl::string_view::npos ||
      RE2::FullMatch(ToRe2(value), kPath))
    return false;
  // A dotted name may mix any cases, but each of its words is short.
  const auto is_long = [](absl::string_view part) {
    return part.size() >= 24 ||
           (part.size() >= 12 &&
            std::any_of(part.begin(), part.end(), absl::ascii_isdigit));
  };
  const std::vector<absl::string_view> parts =
      absl::StrSplit(value, absl::ByAnyChar("._"));
  return std::any_of(parts.begin(), parts.end(), is_long) ||
         (value.size() >= 16 && !absl::StrContains(value, '.') &&
          !IsMadeOfWords(value));
}

bool Passes(Test test, absl::string_view value) {
  if (value.find_first_not_of('*') == absl::string_view::npos) return false;
  if (test == Test::kNotAWord) {
    static const RE2 kWord(
        R"((?i:none|null|true|false|str|\[masked\])[,;:)}]*|\$\{?[A-Z_]+\}?|=|--[a-z][a-z_-]*(?:=.*)?|[a-z_]*[._][a-z_.]+\(.*)",
        kAnyBytes);
    return !RE2::FullMatch(ToRe2(value), kWord);
  }
  return test != Test::kLooksRandom || LooksRandom(value);
}

struct Secret {
  absl::string_view text;
  bool opens_key;
};

// Adds those whose match starts before `limit`.
void FindInLine(const RE2& pattern, Test test, absl::string_view line,
                const char* limit, std::vector<Secret>& secrets) {
  std::array<re2::StringPiece, 8> groups;
  for (size_t from = 0;
       pattern.Match(ToRe2(line), from, line.size(), RE2::UNANCHORED,
                     groups.data(), pattern.NumberOfCapturingGroups() + 1) &&
       groups[0].data() < limit;
       from = groups[0].end() - line.data()) {
    const auto* group =
        std::find_if(groups.begin() + 1, groups.end(),
                     [](re2::StringPiece each) { return !each.empty(); });
    if (group != groups.end() && Passes(test, FromRe2(*group)))
      secrets.push_back({FromRe2(*group), test == Test::kOpensKey});
  }
}

// In the order of the text.
std::vector<Secret> FindSecrets(absl::string_view text, size_t limit) {
  static const SecretPatterns& all = *new SecretPatterns;
  std::vector<Secret> secrets;
  std::array<size_t, kSecretKinds.size()> searched{};  // Up to where, by kind.
  all.scanner.Scan(text, [&](size_t kind, size_t end) {
    if (end <= searched[kind]) return;
    const absl::string_view line = LineAround(text, end - 1);
    searched[kind] = line.end() - text.data();
    FindInLine(all.patterns[kind], kSecretKinds[kind].test, line,
               text.data() + limit, secrets);
  });
  std::sort(secrets.begin(), secrets.end(),
            [](const Secret& a, const Secret& b) {
              return std::pair(a.text.data(), b.text.size()) <
                     std::pair(b.text.data(), a.text.size());
            });
  return secrets;
}

bool IsBase64(char c) {
  return absl::ascii_isalnum(c) || c == '+' || c == '/' || c == '=';
}

}  // namespace

void SecretMasker::Mask(absl::Span<char> text, size_t limit) {
  const absl::string_view view(text.data(), text.size());
  if (!absl::StrContains(view, '\033')) return MaskUncoloured(text, limit);
  // A colour code may stand anywhere, even inside a secret.
  std::string plain = WithoutColours(view);
  const uint64_t count_before = count_;
  const bool was_in_key = key_bytes_left_ != 0;
  MaskUncoloured(absl::MakeSpan(plain),
                 limit == text.size()
                     ? plain.size()
                     : WithoutColours(view.substr(0, limit)).size());
  if (count_ == count_before && !was_in_key) return;
  size_t copied = 0;
  ForEachUncoloured(view, [&](absl::string_view part) {
    copied += plain.copy(text.data() + (part.data() - view.data()), part.size(),
                         copied);
  });
}

void SecretMasker::MaskUncoloured(absl::Span<char> text, size_t limit) {
  const std::vector<Secret> secrets =
      FindSecrets({text.data(), text.size()}, limit);
  // A key's body is masked up to the next key, which takes over.
  size_t key_start = 0;
  size_t masked_end = 0;
  for (const Secret& secret : secrets) {
    const size_t start = secret.text.data() - text.data();
    if (secret.opens_key) {
      MaskKeyBody(text.subspan(key_start, start - key_start));
      key_start = start;
      key_bytes_left_ = kPrivateKeyBytes;
      after_key_line_ = false;
    }
    if (start >= masked_end) ++count_;
    masked_end = std::max(masked_end, start + secret.text.size());
  }
  MaskKeyBody(text.subspan(key_start));
  for (const Secret& secret : secrets) {
    if (!secret.opens_key)
      std::fill_n(&text[secret.text.data() - text.data()], secret.text.size(),
                  '*');
  }
}

// A key's lines may have timestamps before them, or be one line of JSON.
void SecretMasker::MaskKeyBody(absl::Span<char> text) {
  const absl::string_view view(text.data(), text.size());
  size_t i = 0;
  while (i < text.size() && i < key_bytes_left_) {
    if (absl::StartsWith(view.substr(i), "-----END")) {
      key_bytes_left_ = 0;
      return;
    }
    const size_t start = i;
    while (i < text.size() && IsBase64(text[i])) ++i;
    if (i == start) {
      i += text[i] == '\\' ? 2 : 1;
      continue;
    }
    const bool is_long = i - start >= kKeyLineBytes;
    const bool ends_line = i == text.size() ||
                           absl::StrContains("\r\n\\", text[i]) ||
                           absl::StartsWith(view.substr(i), " -----END");
    if (is_long || (after_key_line_ && ends_line))
      std::fill(&text[start], text.data() + i, '*');
    if (is_long || ends_line) after_key_line_ = is_long;
  }
  key_bytes_left_ -= std::min(i, key_bytes_left_);
}

}  // namespace tunebank
