// A .tunebundle file opens and answers, or is refused. The input is tried as a
// file, and as the one message of a file whose checksums are right.

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cpp/bundle.h"

namespace tunebank {
namespace {

std::string FourBytes(uint32_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string Framed(const std::string& message) {
  uLongf size = compressBound(message.size());
  std::string stream(size, '\0');
  compress2(reinterpret_cast<Bytef*>(stream.data()), &size,
            reinterpret_cast<const Bytef*>(message.data()), message.size(), 0);
  return FourBytes(size) + FourBytes(message.size()) + stream.substr(0, size);
}

void OpenAndLookUp(const std::string& bytes) {
  static const int kFile = memfd_create("bundle", 0);
  if (ftruncate(kFile, 0) != 0 ||
      pwrite(kFile, bytes.data(), bytes.size(), 0) < 0)
    std::abort();
  const absl::StatusOr<Bundle> bundle =
      Bundle::Open(absl::StrCat("/proc/self/fd/", kFile));
  static const Selector& selector =
      *new Selector(Selector::Create({.kernel = "attention",
                                      .signature = "heads=32,seq=4096",
                                      .arch = "sm90"})
                        .value());
  if (bundle.ok()) bundle->Lookup(selector);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  OpenAndLookUp(input);
  v1::PullBundleResponse head;
  head.mutable_bundle()->set_name("b");
  const std::string file = absl::StrCat("TUNEBUNDLE\r\n", FourBytes(1),
                                        Framed(head.SerializeAsString()),
                                        Framed(input), FourBytes(0));
  OpenAndLookUp(file +
                FourBytes(crc32(0, reinterpret_cast<const Bytef*>(file.data()),
                                file.size())));
  return 0;
}

}  // namespace tunebank
