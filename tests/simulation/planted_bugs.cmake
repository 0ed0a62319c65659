# Each planted bug is a copy of one source file with one edit, linked ahead of the real one.
# scripts/planted-bugs builds them, and shows that the simulator catches each.
add_custom_target(planted_bugs)
add_library(simulate_main OBJECT EXCLUDE_FROM_ALL main.cc)
target_link_libraries(simulate_main PRIVATE simulation)

function(plant name file right wrong)
  set(source ${PROJECT_SOURCE_DIR}/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(FIND "${text}" "${right}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "The planted bug ${name} edits text that ${file} no longer has: ${right}")
  endif()
  string(REPLACE "${right}" "${wrong}" text "${text}")
  file(CONFIGURE OUTPUT planted/${name}.cc CONTENT "@text@" @ONLY)
  add_executable(${name} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/planted/${name}.cc)
  target_compile_options(${name} PRIVATE -w)
  target_link_libraries(${name} PRIVATE simulate_main simulation)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/planted EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(planted_bugs ${name})
endfunction()

# P1
plant(unknown_taken_as_applied allocator/core/store/checked_store.cc
  "const Written written = co_await store_.Write(key, record, cell.version);"
  "const Result<Written> tried = co_await Attempt(store_.Write(key, record, cell.version));
   const Written written = tried ? *tried : Written{WriteOutcome::kApplied, cell.version};")
plant(stamping_past_the_ceiling agent/core/supply/snowflake_generator.cc
  "&& tick < entry.second.end_tick" "")
plant(release_without_a_token allocator/core/leasing/lease_rules.cc
  "if (hold.fencing_token != worker.fencing_token) return" "if (!worker.holder) return")
plant(renewal_without_a_token allocator/core/leasing/lease_rules.cc
  "if (worker.fencing_token != hold.fencing_token) return" "if (!worker.holder) return")
plant(release_of_the_last_tick agent/core/supply/snowflake_generator.cc
  "layout_.StartOf(last) + 1ms" "layout_.StartOf(last)")
plant(codes_prepared_twice agent/core/supply/code_supply.cc "ready_.erase(0, std::exchange(issued_, 0));" "issued_ = 0;")
# P2
plant(newest_block_first agent/core/supply/block_pool.cc "runs_.push_back(" "runs_.insert(runs_.begin(), ")
plant(workers_out_of_order agent/core/supply/snowflake_generator.cc
  "tick > tick_ ? 0 : counter_ < per_tick ? slot_ : slot_ + 1" "tick > tick_ || counter_ < per_tick ? 0 : slot_ + 1")
# P3
plant(clock_follows_the_host_alone agent/core/supply/id_clock.cc
  "ahead = now.wall - allocator;" "ahead = anchor_ ? 0ms : now.wall - allocator;")
# P4
plant(floor_not_dropped agent/core/supply/block_supply.cc "pool_.DropBelow(terms().floor);" "")
plant(counter_wraps agent/core/supply/snowflake_generator.cc
  "std::min(most, per_tick - counter_)" "most")
# P5
plant(reserve_too_small agent/core/supply/prefetch.cc "served_ += ids;" "")
plant(lease_never_grows agent/core/supply/snowflake_supply.cc "kLeasePerUptime * DescribeDemand" "0 * DescribeDemand")
# P6
plant(witness_not_synced allocator/core/store/checked_store.cc "co_await witness_.Sync();" "")
plant(no_wait_for_witnesses allocator/core/rollback/admission.cc "co_await AwaitVouching(connection, proof, began);" "")
plant(freeze_on_a_stale_read allocator/core/rollback/rollback_detector.cc
  "const Written written = co_await store_.Write(key, record, version);"
  "const Written written{WriteOutcome::kApplied, version};")
plant(recovery_forgets_workers allocator/core/rollback/recovery_plan.cc
  "sequence->workers_from = until;" "sequence->workers_from = WallTime();")
plant(hold_by_the_stale_record allocator/core/rollback/recovery_plan.cc
  "sequence->workers_from = until;" "sequence->workers_from = std::min(until, now_ + 2 * sequence->terms.settings.reserve);")
# P7
plant(retry_takes_another_lease allocator/core/leasing/lease_rules.cc "if (offer != sequence.offers.end()) {" "if (false) {")
plant(retry_gets_any_recent_lease allocator/core/leasing/lease_rules.cc "kept.request == requester.request" "requester.retry")
# Copies
plant(copy_taken_as_moved allocator/core/rollback/recovery_plan.cc "if (!moved) {" "if (false) {")
plant(no_listening_for_agents allocator/core/rollback/admission.cc "co_await ListenForAgents(connection, proof)" "")
plant(ledger_not_searched allocator/core/rollback/receipt_audit.cc "if (!receipt.lease ||" "if (true ||")
plant(blocks_not_recalled allocator/core/rollback/recovery_plan.cc "sequence->terms.floor = std::min(" "std::ignore = std::min(")
plant(young_cluster_leases allocator/core/rollback/other_clusters.cc "if (!own.founded_at ||" "if (true ||")
plant(older_cluster_pauses allocator/core/rollback/other_clusters.cc "founded_at < own.founded_at" "founded_at != own.founded_at")
plant(clusters_not_compared agent/core/link/cluster_check.cc "return a.id != b.id ||" "return")
plant(copy_takes_the_tokens allocator/core/rollback/restores.cc "if (mode == RestoreMode::kCopy) return AsCopyOf(mine, theirs);" "")
plant(clone_unnoticed agent/core/agent.cc "messages_.IsAnothers(*reply.last_heard)" "false")
plant(clone_keeps_its_leases agent/core/agent.cc "entry.supply->Abandon();" "")
plant(clone_releases_its_workers agent/core/supply/snowflake_supply.cc
  "void SnowflakeSupply::Abandon() {" "void SnowflakeSupply::Abandon() { DropAll(); return;")
plant(clone_not_named allocator/core/rollback/clones.cc "record.As<Sequence>().AddSuspect(suspect);" "")
# Status
plant(refusals_unreported agent/core/agent_orders.cc "refusals_.Note(order.sequence, filled.error(), now.boot);" "{}")
plant(silence_unnoticed allocator/core/monitoring/fleet_health.cc "if (agent->state != Presence::kStale) continue;" "continue;")
plant(live_agents_called_silent allocator/core/monitoring/fleet_health.cc "if (agent->state != Presence::kStale) continue;" "")
