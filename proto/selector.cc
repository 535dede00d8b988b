#include "proto/selector.h"

#include "util/status_macros.h"

namespace tunebank {

absl::StatusOr<Selector> Selector::Create(const Spec& spec) {
  v1::Environment environment;
  environment.set_device(spec.device);
  environment.set_compute_units(spec.compute_units);
  for (const auto& [name, version] : spec.toolchain) {
    AddFact(name, version, /*required=*/false, environment);
  }
  for (const auto& [name, version] : spec.required) {
    AddFact(name, version, /*required=*/true, environment);
  }
  return Create({spec.producer, spec.kernel, spec.signature, spec.arch},
                environment);
}

absl::StatusOr<Selector> Selector::Create(const KeyParts& key,
                                          const v1::Environment& environment) {
  ASSIGN_OR_RETURN(Key canonical_key, Key::Create(key));
  ASSIGN_OR_RETURN(Environment canonical_environment,
                   Environment::Create(environment, key.arch));
  return Selector(std::move(canonical_key), std::move(canonical_environment));
}

}  // namespace tunebank
