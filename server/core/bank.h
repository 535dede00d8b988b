#ifndef TUNEBANK_SERVER_CORE_BANK_H_
#define TUNEBANK_SERVER_CORE_BANK_H_

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "server/core/auth.h"
#include "server/core/bundles.h"
#include "server/core/catalog.h"
#include "server/core/results.h"
#include "server/core/traces.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"

namespace tunebank {

// The whole core over one engine: all that a door talks to. Thread-safe.
struct Bank {
  // `cache_bytes` is shared equally by hot entries and packed bundles.
  Bank(std::unique_ptr<Engine> opened, std::string token, size_t cache_bytes)
      : gatekeeper(std::move(token)),
        engine(std::move(opened)),
        entries(*engine, cache_bytes / 2),
        results(*engine, entries),
        catalog(*engine, entries),
        bundles(*engine, cache_bytes / 2),
        traces(*engine, entries) {}

  const Gatekeeper gatekeeper;
  const std::unique_ptr<Engine> engine;
  EntryTable entries;
  Results results;
  Catalog catalog;
  Bundles bundles;
  Traces traces;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_BANK_H_
