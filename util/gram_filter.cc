#include "util/gram_filter.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

namespace tunebank {
namespace {

static_assert(std::endian::native == std::endian::little);

// Which of `bits` stands for the gram in the low bytes of `word`.
uint64_t BitOfGram(uint64_t word, uint64_t bits, size_t gram_bytes) {
  const uint64_t folded = (word | 0x2020202020202020) << (64 - 8 * gram_bytes);
  return ((folded * 0x9E3779B97F4A7C15) >> 32) * bits >> 32;
}

// `size` bytes may be read, and the gram's are enough.
uint64_t LoadGram(const char* bytes, size_t size) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, size);
  return word;
}

}  // namespace

std::string MakeGramFilter(absl::string_view text, size_t bytes,
                           size_t gram_bytes) {
  // A byte for each bit, because a plain store is quicker than setting a bit.
  const size_t bits = 8 * bytes;
  std::vector<uint8_t> marks(bits);
  uint8_t* const mark = marks.data();
  const char* const data = text.data();
  const size_t size = text.size();
  size_t i = 0;
  for (; i + 8 <= size; ++i)
    mark[BitOfGram(LoadGram(data + i, 8), bits, gram_bytes)] = 1;
  for (; i + gram_bytes <= size; ++i)
    mark[BitOfGram(LoadGram(data + i, gram_bytes), bits, gram_bytes)] = 1;

  std::string filter(bytes, '\0');
  for (size_t byte = 0; byte < bytes; ++byte) {
    unsigned packed = 0;
    for (int bit = 0; bit < 8; ++bit) packed |= mark[8 * byte + bit] << bit;
    filter[byte] = static_cast<char>(packed);
  }
  return filter;
}

bool MayHold(absl::string_view filter, absl::string_view part,
             size_t gram_bytes) {
  if (filter.empty()) return true;
  for (size_t i = 0; i + gram_bytes <= part.size(); ++i) {
    const uint64_t bit = BitOfGram(LoadGram(part.data() + i, gram_bytes),
                                   8 * filter.size(), gram_bytes);
    if ((filter[bit / 8] >> (bit % 8) & 1) == 0) return false;
  }
  return true;
}

}  // namespace tunebank
