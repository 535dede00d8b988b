#include "logs/scanner.h"

#include <hs.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>

namespace tunebank {
namespace {

// Vectorscan fails only on a bad pattern, or when out of memory.
void RequireSuccess(hs_error_t result,
                    const hs_compile_error_t* error = nullptr) {
  if (result == HS_SUCCESS) return;
  std::fprintf(stderr, "Vectorscan error %d %s\n", result,
               error == nullptr ? "" : error->message);
  std::abort();
}

}  // namespace

Scanner::Scanner(const std::vector<std::string>& patterns, Syntax syntax) {
  if (patterns.empty()) return;
  std::vector<const char*> texts;
  std::vector<size_t> sizes;
  for (const std::string& pattern : patterns) {
    texts.push_back(pattern.c_str());
    sizes.push_back(pattern.size());
  }
  const std::vector<unsigned> flags(patterns.size());
  std::vector<unsigned> ids(patterns.size());
  std::iota(ids.begin(), ids.end(), 0);

  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  const hs_error_t compiled =
      syntax == Syntax::kLiteral
          ? hs_compile_lit_multi(texts.data(), flags.data(), ids.data(),
                                 sizes.data(), ids.size(), HS_MODE_BLOCK,
                                 nullptr, &database, &error)
          : hs_compile_multi(texts.data(), flags.data(), ids.data(), ids.size(),
                             HS_MODE_BLOCK, nullptr, &database, &error);
  RequireSuccess(compiled, error);
  database_.reset(database, hs_free_database);
  hs_scratch_t* scratch = nullptr;
  RequireSuccess(hs_alloc_scratch(database, &scratch));
  scratch_.reset(scratch, hs_free_scratch);
}

void Scanner::Scan(absl::string_view text, Visitor visit) const {
  if (database_ == nullptr || text.empty()) return;
  hs_scratch_t* scratch = nullptr;
  RequireSuccess(hs_clone_scratch(scratch_.get(), &scratch));
  const auto on_match = [](unsigned id, auto /*start*/, auto end,
                           unsigned /*flags*/, void* visitor) {
    (*static_cast<Visitor*>(visitor))(id, end);
    return 0;
  };
  RequireSuccess(hs_scan(database_.get(), text.data(), text.size(), 0, scratch,
                         on_match, &visit));
  hs_free_scratch(scratch);
}

}  // namespace tunebank
