#ifndef TUNEBANK_SERVER_CORE_BANK_H_
#define TUNEBANK_SERVER_CORE_BANK_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "server/core/acts.h"
#include "server/core/aliases.h"
#include "server/core/auth.h"
#include "server/core/bundles.h"
#include "server/core/catalog.h"
#include "server/core/debug_rules.h"
#include "server/core/graph_secrets.h"
#include "server/core/leases.h"
#include "server/core/results.h"
#include "server/core/retention.h"
#include "server/core/stock_cache.h"
#include "server/core/tokens.h"
#include "server/core/trace_uploads.h"
#include "server/core/traces.h"
#include "server/core/usage.h"
#include "server/core/wanted.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"

namespace tunebank {

// The whole core over one engine: all that a door talks to. Thread-safe.
struct Bank {
  // The hot caches share `cache_bytes`.
  Bank(std::unique_ptr<Engine> opened, const AccessOptions& access,
       const Budgets& budgets, size_t cache_bytes)
      : gatekeeper(access),
        engine(std::move(opened)),
        sequencer(*engine),
        tokens(*engine, gatekeeper),
        demand(*engine),
        usage(*engine, demand),
        entries(*engine, cache_bytes / 16 * 5),
        aliases(*engine, entries, cache_bytes / 16),
        results(*engine, entries, aliases, usage),
        blobs(*engine, cache_bytes / 8, MaskSecretsInGraph),
        stock(*engine, aliases, blobs, usage, cache_bytes / 4),
        debug_rules(*engine),
        claims(Claims::For(*engine)),
        leases(*engine, *claims, debug_rules),
        bundles(*engine, cache_bytes / 4),
        live_traces(*claims),
        traces(*engine, live_traces),
        trace_uploads(*engine, entries, aliases, live_traces),
        catalog(*engine, entries, live_traces),
        acts(*engine, sequencer, entries, stock, live_traces),
        wanted(entries, usage, demand),
        retention(budgets, *engine, blobs, acts, live_traces) {}

  // Drops all that is cached of records which can change.
  void Forget() {
    entries.Forget();
    aliases.Forget();
    blobs.Forget();
  }

  std::atomic<bool> ready = false;  // Whether to send it clients.
  Gatekeeper gatekeeper;
  const std::unique_ptr<Engine> engine;
  Sequencer sequencer;
  Tokens tokens;
  Demand demand;
  Usage usage;
  EntryTable entries;
  Aliases aliases;
  Results results;
  BlobTable blobs;
  StockCache stock;
  DebugRules debug_rules;
  const std::unique_ptr<Claims> claims;
  Leases leases;
  Bundles bundles;
  LiveTraces live_traces;
  Traces traces;
  TraceUploads trace_uploads;
  Catalog catalog;
  Acts acts;
  Wanted wanted;
  Retention retention;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_BANK_H_
