#include "proto/key.h"

#include "absl/strings/ascii.h"
#include "proto/arch.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

namespace {

constexpr char kUnnamedKernel[] = "(unnamed)";
constexpr absl::string_view kNul("\0", 1);

}  // namespace

KeyParts KeyParts::Decode(absl::string_view encoded) {
  const auto next = [&encoded] {
    const absl::string_view part = encoded.substr(0, encoded.find('\0'));
    encoded.remove_prefix(std::min(part.size() + 1, encoded.size()));
    return part;
  };
  return {next(), next(), next(), encoded};
}

void KeyParts::AppendEncoded(std::string& out) const {
  absl::StrAppend(&out, producer, kNul, kernel, kNul, signature, kNul, arch);
}

std::string KeyParts::Encoded() const {
  std::string encoded;
  AppendEncoded(encoded);
  return encoded;
}

void KeyParts::ToProto(v1::Key& out) const {
  out.set_producer(producer.data(), producer.size());
  out.set_kernel(kernel.data(), kernel.size());
  out.set_signature(signature.data(), signature.size());
  out.set_arch(arch.data(), arch.size());
}

absl::StatusOr<std::string> CanonicalProducer(absl::string_view producer) {
  if (producer.empty()) return kDefaultProducer;
  RETURN_IF_ERROR(CheckName("producer", producer));
  return absl::AsciiStrToLower(producer);
}

absl::StatusOr<Key> Key::Create(const KeyParts& parts) {
  ASSIGN_OR_RETURN(const std::string producer,
                   CanonicalProducer(parts.producer));
  const absl::string_view kernel = absl::StripAsciiWhitespace(parts.kernel);
  if (kernel.empty()) return BadInput("no kernel is named");
  RETURN_IF_ERROR(CheckLine("kernel", kernel, limits::kKernelBytes));
  ASSIGN_OR_RETURN(const Target target, ParseTarget(parts.arch));
  if (target.arch == kUnknownArch && kernel != kUnnamedKernel) {
    return BadInput(
        "arch 'unknown' is not a device; write one like sm90 or gfx1250");
  }

  std::string encoded;
  encoded.reserve(producer.size() + kernel.size() + parts.signature.size() +
                  target.arch.size() + 3);
  encoded += producer;
  encoded += '\0';
  encoded.append(kernel.data(), kernel.size());
  encoded += '\0';
  RETURN_IF_ERROR(AppendCanonicalSignature(parts.signature, encoded));
  encoded += '\0';
  encoded += target.arch;
  return Key(std::move(encoded));
}

Key Key::Unnamed(absl::string_view file_hash, absl::string_view tuning_hash) {
  return Key(
      absl::StrCat(UnnamedPrefix(file_hash), tuning_hash, kNul, kUnknownArch));
}

std::string Key::UnnamedPrefix(absl::string_view file_hash) {
  return absl::StrCat("inductor", kNul, kUnnamedKernel, kNul,
                      "file=", file_hash, ",tuning=");
}

std::string Describe(const KeyParts& key) {
  return absl::StrCat(key.producer, " ", key.kernel, " ", key.signature, " ",
                      key.arch);
}

}  // namespace tunebank
