#include "util/compression.h"

#include <zstd.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/str_cat.h"

namespace tunebank {

std::string Compress(absl::string_view bytes, int level) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>
      context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t capacity = ZSTD_compressBound(bytes.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(capacity);
  const size_t size = ZSTD_compress2(context.get(), frame.get(), capacity,
                                     bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) std::abort();  // Only when out of memory.
  return {frame.get(), size};
}

absl::StatusOr<std::string> Decompress(absl::string_view frame,
                                       size_t max_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>
      context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  // The codes for "unknown" and "error" are past any limit too.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > max_bytes) {
    return absl::DataLossError("compressed data has a damaged header");
  }
  std::string bytes(size, '\0');
  const size_t result = ZSTD_decompressDCtx(
      context.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(result) != 0) {
    return absl::DataLossError(absl::StrCat("compressed data is damaged: ",
                                            ZSTD_getErrorName(result)));
  }
  return bytes;
}

}  // namespace tunebank
