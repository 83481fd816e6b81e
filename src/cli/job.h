#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "kerata/jobs.h"

namespace kerata::cli {

void add_job_submit(CLI::App& job);
void add_job_estimate(CLI::App& job);

// All but --price, whose meaning differs. Returns --on-demand-price.
CLI::Option* add_price_flags(CLI::App& parser, jobs::Prices& prices);
std::string format_money(double amount, const jobs::Prices& prices);

// Tells of each job whose runner has died, but for `except`. In a terminal, if `may_ask`, it offers to resume or
// delete.
void offer_abandoned_jobs(bool may_ask, std::int64_t except = 0);

// Runs a job in this process, with its log on standard output and Ctrl-C to cancel. Throws unless it succeeds.
void run_in_foreground(const std::function<jobs::Job(const jobs::Watcher&)>& run, bool json);

}  // namespace kerata::cli
